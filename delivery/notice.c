#include "delivery/notice.h"

#include "core/emit.h"
#include "delivery/view.h"
#include "store/search.h"

#include <string.h>

#define DELIVERY_FAILED OWN_TYPE_PREFIX "delivery.failed"
#define EVENT_COMPLETED OWN_TYPE_PREFIX "event.completed"
#define EVENT_FAILED OWN_TYPE_PREFIX "event.failed"

static bool is_wanted(struct journal *journal, const char *tenant, const char *type)
{
    g_autoptr(GPtrArray) matched = registry_match(journal->registry, tenant, type);
    return matched->len > 0;
}

/* Takes the payload, an object that is still open. */
static void publish(struct journal *journal, const char *tenant, const char *type, const char *key,
                    int hops, GString *payload)
{
    emit_close(payload, '}');
    g_autoptr(event_t) notice = event_new();
    notice->created_ms = journal->now_ms;
    notice->hops = hops;
    notice->tenant = g_strdup(tenant);
    notice->type = g_strdup(type);
    notice->key = g_strdup(key);
    notice->content_type = g_strdup("application/json");
    notice->payload_size = payload->len;
    notice->payload = g_string_free(payload, FALSE);
    journal_publish(journal, notice);
}

static GString *begin_payload(const char *type)
{
    GString *payload = g_string_new("{");
    emit_text(payload, "type", type);
    return payload;
}

/* The event, unless no notice could come of it. */
static struct event *subject_event(struct journal *journal, int64_t id)
{
    g_autoptr(event_t) event = registry_wants_notices(journal->registry)
                                   ? store_get_event(journal->store, id, false)
                                   : NULL;
    return event && !event_is_own(event) ? g_steal_pointer(&event) : NULL;
}

static void publish_about(struct journal *journal, const struct event *event, const char *tenant,
                          const char *type, GString *payload)
{
    char id[ID_TEXT_SIZE];
    publish(journal, tenant, type, id_format(ID_EVENT, event->id, id), event->hops, payload);
}

void notice_delivery_failed(struct journal *journal, const struct delivery *delivery)
{
    const char *type = DELIVERY_FAILED;
    g_autoptr(event_t) event = subject_event(journal, delivery->event);
    if (!event)
        return;
    /* How the operator's own subscriptions fare is not a tenant's business. */
    const char *tenant = registry_spans_tenants(journal->registry, delivery->subscription)
                             ? EVERY_TENANT
                             : event->tenant;
    if (!is_wanted(journal, tenant, type))
        return;
    GString *payload = begin_payload(type);
    view_for_notice(payload, journal, event, delivery->subscription);
    publish_about(journal, event, tenant, type, payload);
}

void notice_event_finished(struct journal *journal, int64_t id)
{
    g_autoptr(event_t) event = subject_event(journal, id);
    if (!event || (!is_wanted(journal, event->tenant, EVENT_COMPLETED) &&
                   !is_wanted(journal, event->tenant, EVENT_FAILED)))
        return;

    enum state state = search_event_state(journal->store, event, journal->now_ms);
    const char *type = state == STATE_COMPLETED ? EVENT_COMPLETED : EVENT_FAILED;
    if ((state != STATE_COMPLETED && state != STATE_FAILED) ||
        !is_wanted(journal, event->tenant, type))
        return;
    GString *payload = begin_payload(type);
    view_for_notice(payload, journal, event, 0);
    publish_about(journal, event, event->tenant, type, payload);
}

void notice_subscription(struct journal *journal, const struct subscription *subscription,
                         const char *what, const char *reason)
{
    g_autofree char *type = g_strconcat(OWN_TYPE_PREFIX "subscription.", what, NULL);
    if (!is_wanted(journal, subscription->tenant, type))
        return;

    /* Not the URL: its path may be the secret. */
    GString *payload = begin_payload(type);
    emit_open(payload, "subscription", '{');
    emit_id(payload, "id", ID_SUBSCRIPTION, subscription->id);
    emit_text(payload, "tenant", subscription->tenant);
    emit_text(payload, "name", subscription->name);
    emit_text(payload, "state", subscription_state_names[subscription->state]);
    emit_time(payload, "failing_since", subscription->failing_since_ms);
    emit_close(payload, '}');
    emit_text(payload, "reason", reason);

    char id[ID_TEXT_SIZE];
    publish(journal, subscription->tenant, type, id_format(ID_SUBSCRIPTION, subscription->id, id),
            0, payload);
}

void notices_visit_about(struct store *store, int64_t event, event_visitor *visit, void *context)
{
    static char *const types[] = {DELIVERY_FAILED, EVENT_COMPLETED, EVENT_FAILED};
    char id[ID_TEXT_SIZE];
    id_format(ID_EVENT, event, id);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        search_events(store, &(struct search){.type = types[i], .key = id, .oldest_first = true},
                      event, INT_MAX, INT_MAX, visit, context);
}

/* Only a member's name can look like this, since a string has its quotes escaped. */
bool notice_shows_a_result(const struct event *notice)
{
    static const char name[] = "\"result\":";
    g_autofree char *text = g_strndup(notice->payload, notice->payload_size);
    for (const char *at = text; at && (at = strstr(at, name));) {
        at += strlen(name);
        if (!g_str_has_prefix(at, "null"))
            return true;
    }
    return false;
}
