#include "core/event.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-:"

const char *const priority_names[] = {"normal", "high", "low", NULL};

struct event *event_new(void)
{
    struct event *event = g_new0(struct event, 1);
    atomic_init(&event->references, 1);
    return event;
}

struct event *event_ref(struct event *event)
{
    atomic_fetch_add_explicit(&event->references, 1, memory_order_relaxed);
    return event;
}

void event_unref(struct event *event)
{
    if (!event || atomic_fetch_sub(&event->references, 1) > 1)
        return;
    g_free(event->tenant);
    g_free(event->type);
    g_free(event->key);
    g_free(event->content_type);
    g_free(event->idempotency_key);
    g_free(event->attributes);
    g_free(event->routes);
    g_free(event->payload);
    event_unref(event->previous);
    g_clear_pointer(&event->members, g_array_unref);
    g_free(event);
}

static void member_clear(void *member)
{
    event_unref(((struct member *)member)->event);
}

struct event *event_new_batch(int64_t id)
{
    struct event *batch = event_new();
    batch->id = id;
    batch->type = g_strdup("batch");
    batch->members = g_array_new(FALSE, FALSE, sizeof(struct member));
    g_array_set_clear_func(batch->members, member_clear);
    return batch;
}

void event_add_member(struct event *batch, struct event *event, int collapsed)
{
    g_array_append_vals(batch->members, &(struct member){event_ref(event), collapsed}, 1);
    batch->payload_size += sizeof *event + event_bytes(event);
    batch->hops = MAX(batch->hops, event->hops);
}

size_t event_bytes(const struct event *event)
{
    return event->payload_size + span_of_text(event->attributes).size +
           (event->previous ? event->previous->payload_size : 0);
}

struct span event_payload(const struct event *event)
{
    return (struct span){event->payload, event->payload_size};
}

void event_set_payload(struct event *event, struct span payload)
{
    g_free(event->payload);
    event->payload = payload.size ? g_memdup2(payload.data, payload.size) : g_strdup("");
    event->payload_size = payload.size;
}

bool event_is_own(const struct event *event)
{
    return event->test || g_str_has_prefix(event->type, OWN_TYPE_PREFIX);
}

bool event_has_route(const struct event *event, int64_t subscription)
{
    return event->route_count && bsearch(&subscription, event->routes, event->route_count,
                                         sizeof subscription, compare_ids);
}

static const char *words_check(const char *text, bool wildcards)
{
    if (strlen(text) > TYPE_MAX)
        return "is longer than 255 bytes";
    for (int words = 1; words <= TYPE_WORDS_MAX; words++) {
        size_t length =
            wildcards && (*text == '*' || *text == '#') ? 1 : strspn(text, NAME_CHARACTERS "/");
        if (length > 0 && text[length] == '\0')
            return NULL;
        if (length == 0 || text[length] != '.')
            return wildcards ? "must be words joined by dots, like invoice.paid; a word is "
                               "letters, digits, _ - : and /, or else a lone * or #"
                             : "must be words joined by dots, like invoice.paid; a word is "
                               "letters, digits, _ - : and /";
        text += length + 1;
    }
    return "has more than 32 words";
}

const char *type_check(const char *text)
{
    return words_check(text, false);
}

const char *pattern_check(const char *text)
{
    return words_check(text, true);
}

const char *tenant_check(const char *text)
{
    return text[strspn(text, NAME_CHARACTERS ".@")] == '\0'
               ? NULL
               : "may have only letters, digits and _ - : . @";
}

const char *tenant_or_all_check(const char *text)
{
    return strcmp(text, EVERY_TENANT) == 0 ? NULL : tenant_check(text);
}
