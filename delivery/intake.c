#include "delivery/intake.h"

#include "core/crypto.h"

#include <string.h>

static guint key_hash(gconstpointer event)
{
    return hash_text(((const struct event *)event)->idempotency_key);
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    const struct event *first = a, *second = b;
    return strcmp(first->idempotency_key, second->idempotency_key) == 0 &&
           strcmp(first->tenant, second->tenant) == 0;
}

/* `earlier` holds the keyed events before this one in its batch, and may be NULL. */
static bool check_key(struct journal *journal, struct event *event, GHashTable *earlier,
                      bool *repeat)
{
    const struct event *first = earlier ? g_hash_table_lookup(earlier, event) : NULL;
    g_autoptr(event_t) stored =
        first ? NULL
              : store_find_keyed_event(journal->store, event->tenant, event->idempotency_key,
                                       journal->now_ms - IDEMPOTENCY_WINDOW_MS);
    if (earlier && !first)
        g_hash_table_add(earlier, event);
    if (stored) {
        first = stored;
        event->id = stored->id;
    }
    *repeat = first != NULL;
    return !first || first->fingerprint == event->fingerprint;
}

bool intake_publish(struct journal *journal, struct event *const *events, size_t count,
                    bool *repeats, size_t *conflict, struct problem *problem)
{
    g_autoptr(GHashTable) keyed = count > 1 ? g_hash_table_new(key_hash, key_equal) : NULL;
    for (size_t i = 0; i < count; i++) {
        repeats[i] = false;
        if (events[i]->idempotency_key && !check_key(journal, events[i], keyed, &repeats[i])) {
            *conflict = i;
            return problem_set(problem, 409, count > 1 ? "idempotency_key" : "Idempotency-Key",
                               KEY_REUSED);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (!repeats[i])
            journal_publish(journal, events[i], NULL);
        else if (keyed)
            events[i]->id = ((const struct event *)g_hash_table_lookup(keyed, events[i]))->id;
    }
    return true;
}
