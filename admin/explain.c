#include "admin/explain.h"

#include "admin/call.h"
#include "admin/judgement.h"
#include "core/emit.h"

struct inquiry {
    struct store *store;
    const struct event *event;
    struct reading reading;
    GPtrArray *subscriptions; /* kept to the end, since the reading remembers their paths */
    GString *out;
};

static void collect_id(void *ids, const struct resource *resource)
{
    g_array_append_vals(ids, &resource->id, 1);
}

/* What happened is on record. Why it did not is worked out from the subscription as it is now. */
static void judge(struct inquiry *inquiry, const struct subscription *subscription, bool delivered,
                  struct judgement *judgement)
{
    const struct event *event = inquiry->event;
    if (event_has_route(event, subscription->id)) {
        judgement_set(judgement, true, event->test ? "test" : "matched",
                      event->test ? "The event was a test of this subscription."
                                  : "The event matched the subscription when it was published.");
    } else if (delivered) {
        judgement_set(judgement, false, "added",
                      "The event did not match when it was published, but a replay or another "
                      "subscription's fallback has added a delivery since.");
    } else if (event->test) {
        judgement_set(judgement, false, "test", "The event was a test of another subscription.");
    } else if (subscription->id > event->id) {
        judgement_set(judgement, false, "created_later",
                      "The subscription was created after the event.");
    } else {
        judgement_make(judgement, subscription, event, false, &inquiry->reading);
        if (judgement->matched)
            judgement_set(judgement, false, "changed",
                          "The event matches now, but did not when it was published.");
    }
}

static void explain_one(struct inquiry *inquiry, int64_t id)
{
    struct subscription *subscription = subscription_load(inquiry->store, id);
    if (!subscription)
        return;
    g_ptr_array_add(inquiry->subscriptions, subscription);

    struct delivery delivery;
    bool delivered = store_get_delivery(inquiry->store, inquiry->event->id, id, &delivery);
    g_autoptr(GString) detail = g_string_new(NULL);
    struct judgement judgement = {.detail = detail};
    judge(inquiry, subscription, delivered, &judgement);

    GString *out = inquiry->out;
    emit_open(out, NULL, '{');
    emit_id(out, "subscription", ID_SUBSCRIPTION, id);
    emit_text(out, "name", subscription->name);
    judgement_emit(&judgement, out);
    emit_text(out, "state", delivered ? state_names[delivery_state(&delivery)] : NULL);
    emit_bool(out, "changed_since",
              id < inquiry->event->id && subscription->updated_ms > inquiry->event->created_ms);
    emit_close(out, '}');
}

static void drop(gpointer subscription)
{
    subscription_unref(subscription);
}

static void explain_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    struct store *store = operation->journal.store;
    g_autoptr(event_t) event = operation_event(operation, call->id, true);
    if (!event)
        return;

    size_t limit = (size_t)call->limit;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int64_t));
    const char *tenants[] = {event->tenant, EVERY_TENANT};
    for (size_t i = 0; i < G_N_ELEMENTS(tenants) && actor_sees(operation->actor, tenants[i]); i++)
        store_visit_resources(store, RESOURCE_SUBSCRIPTION, tenants[i], call->cursor, limit + 1,
                              collect_id, found);
    g_array_sort(found, compare_ids);
    const int64_t *ids = (const int64_t *)found->data;

    g_autoptr(GPtrArray) subscriptions = g_ptr_array_new_with_free_func(drop);
    struct inquiry inquiry = {store,
                              event,
                              {.payload = event_payload(event)},
                              subscriptions,
                              answer_start(&operation->answer, 200)};
    emit_list_open(inquiry.out);
    for (size_t i = 0; i < MIN(found->len, limit); i++)
        explain_one(&inquiry, ids[i]);
    char next[ID_TEXT_SIZE];
    emit_list_close(inquiry.out,
                    found->len > limit ? id_format(ID_SUBSCRIPTION, ids[limit - 1], next) : NULL);
    reading_clear(&inquiry.reading);
}

const struct field explain_fields[] = {
    CURSOR_FIELD(ID_SUBSCRIPTION),
    LIMIT_FIELD,
    {0},
};

void explain_event(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, explain_run);
    call_with_query(call_new(request, engine, &kind, ID_EVENT), explain_fields);
}
