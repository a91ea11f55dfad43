/* Stepping in: replaying, cancelling, erasing and testing. */
#include "admin/actions.h"
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "core/json.h"
#include "delivery/view.h"
#include "store/search.h"

static const struct field one_subscription_fields[] = {
    {"subscription", FIELD_ID, CALL_AT(search.subscription), .prefix = ID_SUBSCRIPTION,
     .about = "only for this subscription"},
    {0},
};

static void answer_with_event(struct operation *operation, int status, const struct event *event)
{
    view_stored_event(answer_start(&operation->answer, status), NULL, operation, event);
}

static bool replay_to(struct operation *operation, const struct event *event, int64_t id)
{
    g_autoptr(subscription_t) subscription = operation_subscription(operation, id);
    return subscription && action_replay(operation, event, subscription);
}

/* A subscriber that has the event gets it again only if every one of them has it. */
static bool replay_to_own(struct operation *operation, const struct event *event)
{
    struct journal *journal = &operation->journal;
    g_autoptr(GArray) deliveries = search_deliveries(journal->store, event);
    bool found = false, replayed = false;
    for (int completed = 0; completed <= 1 && !found; completed++) {
        for (guint i = 0; i < deliveries->len; i++) {
            const struct delivery *delivery = &g_array_index(deliveries, struct delivery, i);
            g_autoptr(subscription_t) subscription =
                registry_get(journal->registry, delivery->subscription);
            if (!subscription || !actor_sees(operation->actor, subscription->tenant) ||
                (delivery->phase == PHASE_COMPLETED) != completed)
                continue;
            found = true;
            if (subscription->state == SUBSCRIPTION_DISABLED)
                continue;
            journal_replay(journal, event, subscription, event->priority);
            replayed = true;
        }
    }
    if (found && !replayed)
        return action_refuse_disabled(operation);
    return found ||
           problem_set(&operation->answer.problem, 409, "subscription",
                       "This event has no delivery to replay. Name a subscription to send it to.");
}

static void replay_event_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    int64_t subscription = call->search.subscription;
    g_autoptr(event_t) event = operation_event(operation, call->id, false);
    if (event && call_require_payload(operation, event) &&
        (subscription ? replay_to(operation, event, subscription)
                      : replay_to_own(operation, event)))
        answer_with_event(operation, 202, event);
}

static void replay_event(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, replay_event_run);
    call_with_fields(call_new(request, engine, &kind, ID_EVENT), one_subscription_fields);
}

static void cancel_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    struct journal *journal = &operation->journal;
    int64_t subscription = call->search.subscription;
    struct delivery delivery;
    g_autoptr(event_t) event = operation_event(operation, call->id, false);
    if (!event)
        return;
    if (subscription && (!operation_sees_subscription(operation, subscription) ||
                         !store_get_delivery(journal->store, event->id, subscription, &delivery))) {
        problem_set(&operation->answer.problem, 404, "subscription",
                    "This event has no delivery to that subscription.");
        return;
    }
    /* Cancelling what has already ended changes nothing. */
    enum state state = search_event_state(journal->store, event, journal->now_ms);
    if (!subscription && (!state_is_final(state) || state == STATE_UNMATCHED))
        store_mark_cancelled(journal->store, event->id);
    journal_cancel(journal, event, subscription, NULL);
    answer_with_event(operation, 200, event);
}

static void cancel(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, cancel_run);
    call_with_fields(call_new(request, engine, &kind, ID_EVENT), one_subscription_fields);
}

static void erase_run(struct operation *operation)
{
    g_autoptr(event_t) event = operation_event(operation, ((struct call *)operation)->id, false);
    if (event)
        action_erase_payload(operation, event);
}

static void erase_payload(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, erase_run, action_erase_after);
    call_with_query(call_new(request, engine, &kind, ID_EVENT), NULL);
}

static void replay_range_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, call->id);
    struct task task = {
        .which = call->which, .since_ms = call->search.since_ms, .until_ms = call->search.until_ms};
    if (subscription && action_replay_range(operation, subscription, &task))
        task_emit(&task, answer_start(&operation->answer, 202));
}

static const struct field range_fields[] = {
    RANGE_FIELDS,
    {"which", FIELD_CHOICE, CALL_AT(which), "failed", .choices = replay_which_names,
     .about = "the events that failed, those that it never got, or all"},
    {0},
};

static void replay_range(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, replay_range_run);
    call_with_fields(call_new(request, engine, &kind, ID_SUBSCRIPTION), range_fields);
}

static void answer_with_task(struct operation *operation, bool cancel_it)
{
    struct task task;
    if (!task_load(operation->journal.store, ((struct call *)operation)->id, &task) ||
        !actor_sees(operation->actor, task.tenant)) {
        problem_set(&operation->answer.problem, 404, NULL, "There is no such task.");
    } else if (cancel_it && task.kind != TASK_REPLAY) {
        problem_set(&operation->answer.problem, 409, NULL, "Only a replay can be cancelled.");
    } else {
        if (cancel_it && task.state == TASK_RUNNING)
            task_finish(&operation->journal, &task, TASK_CANCELLED);
        task_emit(&task, answer_start(&operation->answer, 200));
    }
    task_clear(&task);
}

static void get_task_run(struct operation *operation)
{
    answer_with_task(operation, false);
}

static void get_task(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_task_run);
    call_with_query(call_new(request, engine, &kind, ID_TASK), NULL);
}

static void cancel_task_run(struct operation *operation)
{
    answer_with_task(operation, true);
}

static void cancel_task(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, cancel_task_run);
    call_with_fields(call_new(request, engine, &kind, ID_TASK), NULL);
}

static void test_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, call->id);
    if (!subscription)
        return;
    call->event->type = g_steal_pointer(&call->search.type);
    action_test(operation, subscription, call->event);
    answer_with_event(operation, 202, call->event);
}

static const struct field test_fields[] = {
    {"type", FIELD_TEXT, CALL_AT(search.type), OWN_TYPE_PREFIX "test", .max = TYPE_MAX,
     .check = type_check, .about = "the test event's type"},
    {0},
};

static void test(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, test_run);
    struct call *call = call_new(request, engine, &kind, ID_SUBSCRIPTION);
    struct problem *problem = &call->operation.answer.problem;
    struct span payload = {0};
    call->document = json_parse_document(request_body(request), "payload", &payload, problem);
    call->event = event_new();
    event_set_payload(call->event, payload.data ? payload : span_of_text("{\"test\":true}"));
    action_submit_test(&call->operation, &call->event,
                       call->document && request_query(request, NULL, NULL, problem) &&
                           fields_parse(test_fields, call, call->document, problem));
}

const struct route recovery_routes[] = {
    {"POST", "/v1/events/{}/replay", replay_event, .open_to = TO_PORTAL,
     TAKES(.body = one_subscription_fields)},
    {"POST", "/v1/events/{}/cancel", cancel, .open_to = TO_TENANT,
     TAKES(.body = one_subscription_fields)},
    {"DELETE", "/v1/events/{}/payload", erase_payload, .open_to = TO_TENANT},
    {"POST", "/v1/subscriptions/{}/replay", replay_range, .open_to = TO_PORTAL,
     TAKES(.body = range_fields)},
    {"POST", "/v1/subscriptions/{}/test", test, .open_to = TO_PORTAL, TAKES(.body = test_fields)},
    {"GET", "/v1/tasks/{}", get_task, .need = NEED_READ, .open_to = TO_PORTAL},
    {"POST", "/v1/tasks/{}/cancel", cancel_task, .open_to = TO_PORTAL},
    {0},
};
