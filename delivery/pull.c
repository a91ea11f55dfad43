#include "delivery/pull.h"

#include "core/emit.h"
#include "delivery/cargo.h"
#include "delivery/cluster/cluster.h"
#include "delivery/manage.h"
#include "delivery/operation.h"
#include "delivery/settle.h"
#include "delivery/view.h"
#include "subscriptions/format.h"

enum {
    ANSWER_BYTES_MAX = 4 * MIB,
    ROOM = 2 * PULL_MAX + 48,
    WARM_MS = 10 * 1000, /* how long after a pull the lane still reads ahead */
    GRACE_MS = 2,
    GRACES_MAX = 1000,
};

struct consumer {
    struct lane *lane;
    struct pull_request request;
    struct timer deadline;
    int graces;
    GList link;
};

struct lease {
    struct operation operation;
    struct subscription *subscription;
    GPtrArray *tickets;
    struct pull_request request; /* with its lease settled */
    int64_t deadline_ms;         /* of its wait; steady clock */
    size_t lost;                 /* tickets whose deliveries had moved on */
    size_t bytes;                /* of the payloads leased */
    bool fruitful;
};

static void consumer_free(struct consumer *consumer)
{
    pull_touch(consumer->lane);
    queue_remove(&consumer->lane->consumers, &consumer->link);
    timer_stop(&consumer->deadline);
    g_free(consumer);
}

static void consumer_dismiss(struct consumer *consumer)
{
    struct answer answer = {0};
    g_string_append(answer_start(&answer, 200), "{\"data\":[]}");
    consumer->request.reply(consumer->request.caller, &answer);
    consumer_free(consumer);
}

void pull_dismiss(struct lane *lane)
{
    while (lane->consumers.head)
        consumer_dismiss(lane->consumers.head->data);
}

static void on_deadline(struct timer *timer)
{
    /* "Nothing" must not be the answer only because the queue has not been read yet. */
    struct consumer *consumer = OWNER(timer, struct consumer, deadline);
    const struct lane *lane = consumer->lane;
    if ((backlog_is_reading(&lane->backlog) || seat_awaits_turn(&lane->seat)) &&
        consumer->graces++ < GRACES_MAX)
        timer_after(lane->engine->loop, timer, GRACE_MS);
    else
        consumer_dismiss(consumer);
}

void pull_enqueue(struct lane *lane, const struct pull_request *request)
{
    struct consumer *consumer = g_new(struct consumer, 1);
    *consumer = (struct consumer){lane, *request, .deadline.fire = on_deadline};
    queue_push(&lane->consumers, &consumer->link, consumer);
    timer_after(lane->engine->loop, &consumer->deadline,
                lane->engine->stopping ? 0 : request->wait_ms);
    seat_wake(&lane->seat);
}

static void write_leased(const struct lease *lease, const struct event *event,
                         const GString *rendered, const struct delivery *leased, GString *out)
{
    emit_open(out, NULL, '{');
    emit_open(out, "event", '{');
    view_event_head(out, event);
    if (rendered) {
        emit_text(out, "content_type", "application/json");
        emit_raw(out, "payload", rendered->str, rendered->len);
    } else {
        view_payload(out, event);
    }
    emit_close(out, '}');
    emit_integer(out, "attempt", leased->attempts);
    if (leased->collapsed)
        emit_integer(out, "collapsed", leased->collapsed);
    emit_time(out, "deadline", leased->deadline_ms);
    const char *origin = lease->request.origin;
    /* Either origin was checked to need no escaping. */
    emit_open(out, "completion_url", '"');
    engine_completion_url(lease->operation.engine, *origin ? origin : NULL, leased,
                          leased->attempts, out);
    emit_close(out, '"');
    emit_close(out, '}');
}

static void lease_one(struct lease *lease, const struct ticket *ticket, GString *out)
{
    struct journal *journal = &lease->operation.journal;
    const struct delivery *known = &ticket->delivery;
    struct happening happening = {known->event, known->subscription, known,
                                  .input = {INPUT_LEASE, .delay_ms = lease->request.lease_ms}};
    struct problem problem;
    g_autoptr(GString) rendered = format_is_raw(lease->subscription) ? NULL : g_string_new(NULL);
    bool sendable = !rendered || format_render(lease->subscription, ticket->event, known->collapsed,
                                               rendered, &problem);
    if (!sendable) {
        happening.input =
            (struct input){INPUT_RESPONSE, known->attempts + 1, .outcome = OUTCOME_FAILED};
        happening.remarks.error = problem.detail;
        happening.attempt = (struct attempt){known->subscription, known->attempts + 1,
                                             journal->now_ms, .error = problem.detail};
    }
    struct delivery leased;
    if (journal_apply(journal, &happening, &leased) != VERDICT_CHANGED) {
        lease->lost++;
    } else if (sendable) {
        write_leased(lease, ticket->event, rendered, &leased, out);
        lease->bytes += event_bytes(ticket->event);
        lease->fruitful = true;
    }
}

/* Consumers on other nodes go for the same deliveries, so the one that is late takes the next. */
static void make_up_for_lost(struct lease *lease, enum queue queue, GString *out)
{
    struct journal *journal = &lease->operation.journal;
    int64_t subscription = lease->subscription->id;
    struct place places[PULL_MAX];
    size_t count = store_read_queue(journal->store, subscription, (struct place){.queue = queue},
                                    false, places, lease->lost);
    for (size_t i = 0; i < count && lease->bytes < ANSWER_BYTES_MAX; i++) {
        struct ticket ticket = {0};
        if (!store_get_delivery(journal->store, places[i].event, subscription, &ticket.delivery) ||
            ticket.delivery.batch ||
            (ticket.delivery.expires_ms && ticket.delivery.expires_ms <= journal->now_ms))
            continue;
        g_autoptr(event_t) event = ticket.event = cargo_load(journal->store, &ticket.delivery);
        lease->lost--;
        if (event)
            lease_one(lease, &ticket, out);
    }
}

static void lease_foresee(struct operation *operation, struct store *store)
{
    const GPtrArray *tickets = ((struct lease *)operation)->tickets;
    for (guint i = 0; i < tickets->len; i++) {
        const struct delivery *delivery = &((const struct ticket *)tickets->pdata[i])->delivery;
        store_foresee_delivery(store, delivery->event, delivery->subscription);
    }
}

static void lease_run(struct operation *operation)
{
    static const enum queue queues[] = {QUEUE_HIGH, QUEUE_NORMAL, QUEUE_LOW};
    struct lease *lease = (struct lease *)operation;
    GString *out = answer_start(&operation->answer, 200);
    emit_list_open(out);
    for (guint i = 0; i < lease->tickets->len; i++)
        lease_one(lease, lease->tickets->pdata[i], out);
    for (size_t i = 0; i < G_N_ELEMENTS(queues) && lease->lost; i++)
        make_up_for_lost(lease, queues[i], out);
    g_string_append(out, "]}");
}

static void lease_done(struct operation *operation, bool committed)
{
    struct lease *lease = (struct lease *)operation;
    struct lane *lane = lane_find(operation->engine, lease->subscription->id);
    subscription_unref(lease->subscription);
    lane_release_all(lease->tickets, committed);
    lease->request.wait_ms = lease->deadline_ms - clock_steady_ms();
    if (committed && !lease->fruitful && lease->request.wait_ms > 0 && lane &&
        subscription_is_pull(lane->subscription)) {
        operation->reply = NULL;
        pull_enqueue(lane, &lease->request);
    }
}

static void serve(struct consumer *consumer)
{
    static const struct operation_kind kind = {sizeof(struct lease), ON_WRITER, lease_run,
                                               .done = lease_done, .foresee = lease_foresee};
    struct lane *lane = consumer->lane;
    const struct pull_request *request = &consumer->request;
    struct lease *lease = operation_new(lane->engine, &kind, request->reply, request->caller);
    lease->subscription = subscription_ref(lane->subscription);
    lease->request = *request;
    if (!request->lease_ms)
        lease->request.lease_ms = lane->subscription->completion_timeout_ms;
    lease->deadline_ms = consumer->deadline.at_ms;
    lease->tickets = g_ptr_array_new();
    size_t bytes = 0;
    for (struct ticket *ticket; lease->tickets->len < request->max && bytes < ANSWER_BYTES_MAX &&
                                !lane_pace_wait_ms(lane) && (ticket = lane_next(lane));) {
        lane_take(ticket);
        /* These are left from when the subscription had a URL. */
        if (ticket->poll_url || ticket->delivery.batch) {
            settle(
                ticket,
                (struct happening){.input.kind = ticket->poll_url ? INPUT_NO_NEWS : INPUT_DISBAND},
                NULL);
            continue;
        }
        g_ptr_array_add(lease->tickets, ticket);
        bytes += event_bytes(ticket->event);
        lane_pace_spend(lane);
    }
    consumer_free(consumer);
    operation_submit(&lease->operation);
}

bool pull_advance(struct lane *lane)
{
    struct consumer *consumer = g_queue_peek_head(&lane->consumers);
    int64_t warm_ms = lane->pulled_ms + WARM_MS - clock_steady_ms();
    lane_set_room(lane, consumer || warm_ms > 0 ? ROOM : 0, consumer != NULL);
    if (!consumer) {
        if (warm_ms > 0 && !lane->wake.place)
            lane_wake_after(lane, warm_ms);
        return false;
    }

    bool more_coming = backlog_is_reading(&lane->backlog) &&
                       backlog_count(&lane->backlog) < (size_t)consumer->request.max;
    if (more_coming || !lane_next(lane))
        return false;
    int64_t wait_ms = lane_pace_wait_ms(lane);
    if (wait_ms) {
        lane_wake_after(lane, wait_ms);
        return false;
    }
    if (consumer->request.is_gone(consumer->request.caller))
        consumer_dismiss(consumer);
    else
        serve(consumer);
    return true;
}

void pull_touch(struct lane *lane)
{
    lane->pulled_ms = clock_steady_ms();
}

static void on_idle(struct timer *timer)
{
    struct lane *lane = OWNER(timer, struct lane, idle);
    int64_t limit_ms = lane->subscription->delete_after_idle_ms;
    /* Another node's consumers are heard of a heartbeat or two late. */
    int64_t elsewhere_ms = lane->pulled_elsewhere_ms + 2L * HEARTBEAT_MS;
    int64_t pulled_ms =
        lane->pulled_elsewhere_ms ? MAX(lane->pulled_ms, elsewhere_ms) : lane->pulled_ms;
    int64_t left_ms = lane->consumers.head ? limit_ms : pulled_ms + limit_ms - clock_steady_ms();
    if (lane->removed || lane->engine->stopping)
        return;
    if (left_ms <= 0 && lane->running && cluster_is_current(lane->engine))
        manage_delete_idle(lane);
    timer_after(lane->engine->loop, timer, left_ms > 0 ? left_ms : limit_ms);
}

void pull_configure(struct lane *lane)
{
    const struct subscription *subscription = lane->subscription;
    pull_touch(lane);
    lane->idle.fire = on_idle;
    if (subscription->delete_after_idle_ms && subscription->state != SUBSCRIPTION_PAUSED)
        timer_after(lane->engine->loop, &lane->idle, subscription->delete_after_idle_ms);
    else
        timer_stop(&lane->idle);
    if (!subscription_is_pull(subscription))
        pull_dismiss(lane);
}
