#include "delivery/slices.h"

#include "delivery/erase.h"
#include "store/search.h"

#include <string.h>

enum { SLICE_EVENTS = 256, SLICE_MS = 50 };

struct pass {
    struct journal *journal;
    struct task *task;
    struct subscription *subscription;
    bool notices_outside;
    int64_t ends_ms; /* a costly filter ends a slice early; steady clock */
};

static bool passes_filter(const struct pass *pass, int64_t id)
{
    g_autoptr(event_t) whole = store_get_event(pass->journal->store, id, true);
    return whole && subscription_filter_passes(pass->subscription, whole);
}

static bool wants(const struct pass *pass, const struct event *event)
{
    g_autoptr(GPtrArray) matched =
        registry_match(pass->journal->registry, event->tenant, event->type);
    for (guint i = 0; i < matched->len; i++)
        if (((const struct subscription *)matched->pdata[i])->id == pass->subscription->id)
            return passes_filter(pass, event->id);
    return false;
}

static bool is_due_replay(const struct pass *pass, const struct event *event)
{
    if (event->erased || event->test)
        return false;
    struct delivery delivery;
    if (store_get_delivery(pass->journal->store, event->id, pass->subscription->id, &delivery))
        return pass->task->which != REPLAY_MISSING &&
               !(event->cancelled && delivery.phase == PHASE_CANCELLED);
    bool expired = event->expires_ms && event->expires_ms <= pass->journal->now_ms;
    return !expired && !event->cancelled && wants(pass, event);
}

static bool visit_event(void *context, struct event *event)
{
    const struct pass *pass = context;
    struct task *task = pass->task;
    task->examined++;
    task->reached_ms = event->created_ms;

    /* Events published since the task began have higher ids, and are none of its business. */
    if (event->id > task->id)
        return true;
    if (task->kind == TASK_ERASE) {
        erase_event(pass->journal, event, pass->notices_outside);
        task->affected++;
    } else if (is_due_replay(pass, event)) {
        task->affected += journal_replay(pass->journal, event, pass->subscription, PRIORITY_LOW);
    }
    return clock_steady_ms() < pass->ends_ms;
}

/* A search foresees events, but not their deliveries to one subscription. */
static void foresee_deliveries(const struct pass *pass, const struct search *search)
{
    struct store *store = pass->journal->store;
    int64_t ids[SLICE_EVENTS];
    size_t count = store_find_candidates(store, search, pass->task->cursor, ids, SLICE_EVENTS);
    for (size_t i = 0; i < count; i++)
        store_foresee_delivery(store, ids[i], pass->subscription->id);
}

/* Returns false when no event is left. */
static bool visit_slice(struct pass *pass, struct search search)
{
    struct task *task = pass->task;
    search.oldest_first = true;
    if (pass->subscription && store_takes_hints(pass->journal->store))
        foresee_deliveries(pass, &search);
    pass->ends_ms = clock_steady_ms() + SLICE_MS;
    task->cursor = search_events(pass->journal->store, &search, task->cursor, SLICE_EVENTS,
                                 (size_t)4 * SLICE_EVENTS, visit_event, pass);
    return task->cursor && task->cursor < task->id;
}

static enum task_state advance_replay(struct journal *journal, struct task *task)
{
    g_autoptr(subscription_t) subscription = registry_get(journal->registry, task->subscription);
    if (!subscription)
        return TASK_CANCELLED;
    struct search search = {.since_ms = task->since_ms, .until_ms = task->until_ms};
    if (task->which == REPLAY_FAILED) {
        search.subscription = subscription->id;
        search.state = STATE_FAILED;
    } else if (strcmp(subscription->tenant, EVERY_TENANT) != 0) {
        search.tenant = subscription->tenant;
    }
    return visit_slice(&(struct pass){journal, task, .subscription = subscription}, search)
               ? TASK_RUNNING
               : TASK_COMPLETED;
}

static enum task_state advance_drain(struct journal *journal, const struct task *task)
{
    g_autoptr(subscription_t) live = registry_get(journal->registry, task->subscription);
    if (live && live->format == FORMAT_CHANGES)
        return TASK_COMPLETED;
    /* Batches and chains first and from their ends, so that nothing is released only to be
     * cancelled. */
    for (enum queue queue = QUEUE_COUNT; !live && queue-- > 0;) {
        struct place rows[SLICE_EVENTS];
        size_t count =
            store_read_queue(journal->store, task->subscription,
                             (struct place){queue, INT64_MAX, INT64_MAX}, true, rows, SLICE_EVENTS);
        for (size_t i = 0; i < count; i++)
            journal_apply(journal,
                          &(struct happening){rows[i].event, task->subscription,
                                              .input.kind = INPUT_CANCEL,
                                              .remarks.error = "the subscription was deleted"},
                          NULL);
        if (count)
            return TASK_RUNNING;
    }
    return store_unpin(journal->store, task->subscription, 0) ? TASK_RUNNING : TASK_COMPLETED;
}

enum task_state slice_advance(struct journal *journal, struct task *task)
{
    if (task->kind == TASK_REPLAY)
        return advance_replay(journal, task);
    if (task->kind == TASK_DRAIN)
        return advance_drain(journal, task);
    struct pass pass = {journal, task, .notices_outside = erase_must_look_outside(journal->store)};
    task->scrubbing = !visit_slice(&pass, (struct search){.tenant = task->tenant});
    return TASK_RUNNING;
}
