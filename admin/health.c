/* How the gateway, and each subscription, is doing. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "delivery/admission.h"
#include "delivery/lane.h"

static void alive(struct request *request, void *engine G_GNUC_UNUSED)
{
    struct answer answer = {0};
    g_string_append(answer_start(&answer, 200), "{\"status\":\"ok\"}");
    request_answer(request, &answer);
}

static void ready(struct request *request, void *context)
{
    const struct engine *engine = context;
    struct problem problem;
    if (admission_is_open(engine->admission, &problem))
        alive(request, context);
    else
        request_refuse(request, &problem);
}

static void stats_run(struct operation *operation)
{
    struct store *store = operation->journal.store;
    g_autoptr(subscription_t) subscription =
        operation_subscription(operation, ((struct call *)operation)->id);
    if (!subscription)
        return;
    struct tally tally = store_count_deliveries(store, subscription->id);
    int64_t oldest_id = 0;
    store_find_oldest(store, &subscription->id, 1, &oldest_id);
    g_autoptr(event_t) oldest = store_get_event(store, oldest_id, false);

    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    emit_integer(out, "pending", tally.pending);
    emit_integer(out, "awaiting", tally.awaiting);
    emit_integer(out, "completed", tally.completed);
    emit_integer(out, "failed", tally.failed);
    emit_time(out, "oldest_unfinished_at", oldest ? oldest->created_ms : 0);
}

/* Why the lane is not sending, or NULL. */
static const char *hold_of(const struct lane *lane)
{
    if (lane->subscription->state != SUBSCRIPTION_ACTIVE)
        return subscription_state_names[lane->subscription->state];
    if (breaker_is_open(&lane->health.breaker))
        return "unreachable";
    return health_wait_ms(&lane->health, clock_steady_ms()) ? "throttled" : NULL;
}

static void stats_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    const struct lane *lane = lane_find(operation->engine, ((struct call *)operation)->id);
    GString *out = operation->answer.body;
    if (!out)
        return;
    if (lane) {
        int64_t wait_ms = health_wait_ms(&lane->health, clock_steady_ms());
        emit_integer(out, "in_flight", lane->flights.length);
        emit_integer(out, "concurrency", health_concurrency(&lane->health, lane->subscription));
        emit_integer(out, "consumers", lane->consumers.length);
        emit_text(out, "held", hold_of(lane));
        emit_time(out, "held_until", wait_ms ? clock_wall_ms() + wait_ms : 0);
        emit_time(out, "failing_since", lane->health.failing_since_ms);
    }
    emit_close(out, '}');
}

static void stats(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, stats_run, .done = stats_done);
    call_with_query(call_new(request, engine, &kind, ID_SUBSCRIPTION), NULL);
}

const struct route health_routes[] = {
    {"GET", "/healthz", alive, .authorize = request_from_anyone},
    {"GET", "/readyz", ready, .authorize = request_from_anyone},
    {"GET", "/v1/subscriptions/{}/stats", stats, .need = NEED_READ, .open_to = TO_PORTAL},
    {0},
};
