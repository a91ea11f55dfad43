#include "delivery/push.h"

#include "delivery/admission.h"
#include "delivery/cluster/cluster.h"
#include "delivery/gather.h"
#include "delivery/manage.h"
#include "delivery/monitor/monitor.h"
#include "delivery/proof.h"
#include "delivery/response.h"
#include "delivery/settle.h"

enum {
    BYTES_PER_SLOT = 32 * 1024, /* so that slots bound the payloads in flight too */
    ROOM_PER_SLOT = 16,
    ROOM_MAX = 4096,
    FLOOR_MAX = 4,
    EXPRESS_WINDOW = 32,
    LAG_TICKETS = 2048,
};

struct flight {
    struct transfer transfer; /* first, since freeing it frees the flight */
    struct ticket *ticket;
    int slots;
    unsigned cuts_at_start;
    bool probe;
    GList link;
};

static void launch(struct ticket *ticket)
{
    struct lane *lane = ticket->lane;
    struct subscription *subscription = lane->subscription;
    /* The URL may have changed while the ticket was being read or gathered. */
    if (!subscription_is_proven(subscription)) {
        settle(ticket, (struct happening){.input.kind = INPUT_NONE}, NULL);
        return;
    }
    if (ticket->event->members && !subscription->batching) {
        settle(ticket, (struct happening){.input.kind = INPUT_DISBAND}, NULL);
        return;
    }
    const struct cluster *cluster = lane->engine->cluster;
    struct flight *flight = g_new(struct flight, 1);
    *flight = (struct flight){
        .transfer = {subscription_ref(subscription), event_ref(ticket->event),
                     .attempt = ticket->delivery.attempts + !ticket->poll_url,
                     .collapsed = ticket->delivery.collapsed,
                     .express = lane->health.window.size >= EXPRESS_WINDOW, .halted = &lane->halted,
                     .lease_ms = cluster ? &cluster->current_until_ms : NULL},
        .ticket = ticket,
        .slots = 1 + (int)(event_bytes(ticket->event) / BYTES_PER_SLOT),
        .cuts_at_start = lane->health.window.cuts,
        .probe = breaker_is_open(&lane->health.breaker),
    };

    if (ticket->poll_url) {
        /* The subscription may have moved since, and its credentials with it. */
        flight->transfer.poll_url =
            target_resolve_same_origin(&subscription->target, ticket->poll_url);
        if (!flight->transfer.poll_url) {
            settle(ticket, (struct happening){.input.kind = INPUT_NO_NEWS}, &flight->transfer);
            return;
        }
    } else if (subscription->completion == COMPLETION_ASYNC && !ticket->event->members) {
        GString *url = g_string_new(NULL);
        engine_completion_url(lane->engine, NULL, &ticket->delivery, flight->transfer.attempt, url);
        flight->transfer.completion_url = g_string_free(url, FALSE);
    }
    lane_pace_spend(lane);
    if (subscription->proof.allowed_rate.count)
        pace_spend(&lane->health.allowance, subscription->proof.allowed_rate, 1, clock_steady_us());
    seat_hold(&lane->seat, flight->slots);
    queue_push(&lane->flights, &flight->link, flight);
    transport_send(lane->engine->transport, &flight->transfer);
}

static void on_newest_taken(struct lane *lane, struct ticket *ticket)
{
    lane->choosing_probe = false;
    seat_wake(&lane->seat);
    if (!ticket)
        return;
    lane->busy++;
    bool expired = ticket->delivery.expires_ms && ticket->delivery.expires_ms <= clock_wall_ms();
    if (lane->halted || expired || gather_is_needed(ticket) ||
        subscription_is_pull(lane->subscription))
        settle(ticket, (struct happening){.input.kind = INPUT_NONE}, NULL);
    else
        launch(ticket);
}

static void on_gathered(struct ticket *ticket)
{
    if (ticket->lane->halted || health_wait_ms(&ticket->lane->health, clock_steady_ms()))
        settle(ticket, (struct happening){.input.kind = INPUT_NONE}, NULL);
    else
        launch(ticket);
}

/* Probes alternate between the two ends, so that one bad payload cannot keep the lane shut. */
static void start(struct ticket *ticket)
{
    struct lane *lane = ticket->lane;
    lane->probe_newest = breaker_is_open(&lane->health.breaker) && !lane->probe_newest;
    if (lane->probe_newest) {
        lane->choosing_probe = true;
        backlog_take_newest(ticket, on_newest_taken);
    } else {
        lane_take(ticket);
        launch(ticket);
    }
}

/* How long a dead subscriber's backlog may still keep this delivery. */
static int64_t time_to_live_ms(const struct ticket *ticket)
{
    const struct lane *lane = ticket->lane;
    if (!breaker_is_open(&lane->health.breaker) || ticket->poll_url)
        return NEVER;
    return lifecycle_age_limit_ms(&ticket->delivery, lane->subscription) - clock_wall_ms();
}

static void size_backlog(struct lane *lane, unsigned concurrency, bool sweeping)
{
    /* Only a subscriber that answers is worth reading ahead for. */
    unsigned per_slot = lane->health.proven ? ROOM_PER_SLOT : 2;
    unsigned room = sweeping ? ROOM_MAX / 8 : MIN(concurrency * per_slot, ROOM_MAX);
    const struct batching *batching = lane->subscription->batching;
    if (batching && (lane->health.proven || !health_wait_ms(&lane->health, clock_steady_ms())))
        room = MAX(2 * (unsigned)batching->max_events, 2 * ROOM_MAX);
    unsigned spare = concurrency - MIN(lane->flights.length, concurrency);
    lane_set_room(lane, room, MIN(spare, FLOOR_MAX));
}

/* How long the subscription's rate, or the one that its URL allowed, holds back a request. */
static int64_t rate_wait_ms(const struct lane *lane)
{
    int64_t wait_ms = lane_pace_wait_ms(lane);
    if (!lane->subscription->proof.allowed_rate.count)
        return wait_ms;
    return MAX(wait_ms, pace_wait_ms(&lane->health.allowance, 0, clock_steady_us()));
}

bool push_advance(struct lane *lane)
{
    if (!subscription_is_proven(lane->subscription)) {
        proof_pursue(lane);
        return false;
    }
    unsigned concurrency = health_concurrency(&lane->health, lane->subscription);
    /* A batch spends its share of the rate only when it is launched. */
    bool undecided = lane->choosing_probe ||
                     (lane->gatherings && (lane->subscription->rate_limit.count ||
                                           lane->subscription->proof.allowed_rate.count));
    bool has_slot = lane->flights.length + lane->gatherings < concurrency && !undecided;
    struct ticket *ticket = lane_next(lane);
    int64_t live_ms = ticket ? time_to_live_ms(ticket) : NEVER;
    if (live_ms <= 0) {
        lane_abandon(ticket, "the subscriber could not be reached within retry.max_age");
        size_backlog(lane, concurrency, true);
        return true;
    }

    int64_t wait_ms = MAX(health_wait_ms(&lane->health, clock_steady_ms()), rate_wait_ms(lane));
    bool has_work = ticket || backlog_is_behind(&lane->backlog);
    bool may_go = has_work && has_slot && wait_ms == 0;
    if (may_go && !seat_may_start(&lane->seat, lane->health.proven)) {
        if (lane->seat.parked)
            lane_set_room(lane, 0, 0);
        return false;
    }
    if (may_go && ticket && gather_is_needed(ticket)) {
        /* The room only grows here, so the ticket stays. */
        size_backlog(lane, concurrency, false);
        return gather(ticket, on_gathered);
    }
    if (may_go && ticket)
        start(ticket);
    else if (has_work && wait_ms)
        lane_wake_after(lane, MIN(wait_ms, live_ms));

    /* A slice read for sweeping must not be trimmed on its way in. */
    if (!backlog_is_reading(&lane->backlog) || lane->health.proven || lane->backlog.room == 0)
        size_backlog(lane, concurrency, false);
    return may_go && ticket;
}

static void observe(struct lane *lane, const struct flight *flight, const char *error)
{
    const struct transfer *transfer = &flight->transfer;
    unsigned concurrency = health_concurrency(&lane->health, lane->subscription);
    struct observation seen = {
        .status = transfer->status,
        .timed_out = transfer->timed_out,
        .poll = transfer->poll_url != NULL,
        .probe = flight->probe,
        .pressed = lane->flights.length + backlog_count(&lane->backlog) >= concurrency &&
                   !rate_wait_ms(lane),
        .retry_after_ms = transfer->retry_after_ms,
        .cuts_at_start = flight->cuts_at_start,
        .steady_ms = clock_steady_ms(),
        .wall_ms = transfer->started_ms + transfer->duration_ms,
        .random = random_fraction(),
    };
    enum news news = health_observe(&lane->health, &seen, lane->subscription,
                                    lane->engine->options.disable_after_ms);
    /* Nothing more may go while the subscription is being disabled. */
    if (news == NEWS_GONE || news == NEWS_HOPELESS)
        lane->health.throttled_ms = seen.steady_ms + SECOND_MS;
    if (news != NEWS_NONE)
        manage_take_news(lane, news, error,
                         event_is_own(transfer->event) && !transfer->event->test);
}

/* Whether the lane is behind because of this gateway, rather than because of its subscriber. */
static bool lags_by_own_speed(const struct lane *lane, const struct transfer *transfer)
{
    const struct backlog *backlog = &lane->backlog;
    if (!backlog_is_behind(backlog))
        return transfer->strained && !lane->subscription->batching &&
               backlog_count(backlog) > LAG_TICKETS;
    bool waits_for_writer =
        lane->gatherings || (backlog_is_reading(backlog) && !backlog_count(backlog));
    bool has_slots =
        2 * (lane->flights.length + 1) <= health_concurrency(&lane->health, lane->subscription);
    return transfer->strained || (waits_for_writer && has_slots);
}

static void report_lag(struct lane *lane, const struct transfer *transfer)
{
    struct admission *admission = lane->engine->admission;
    const GArray *members = transfer->event->members;
    bool lagged = lane->lagging;
    lane->lagging = lags_by_own_speed(lane, transfer);
    if (lane->lagging)
        admission_note_lag(admission, lane->subscription->tenant, members ? members->len : 1);
    else if (lagged)
        admission_note_caught_up(admission, lane->subscription->tenant);
}

void push_finish(void *unused G_GNUC_UNUSED, struct transfer *transfer)
{
    struct flight *flight = (struct flight *)transfer;
    struct lane *lane = flight->ticket->lane;
    queue_remove(&lane->flights, &flight->link);
    seat_release(&lane->seat, flight->slots);
    seat_wake(&lane->seat);

    struct happening happening = response_interpret(transfer);
    /* What an old URL answers says nothing of the new one. */
    bool current = !lane->halted && (transfer->subscription == lane->subscription ||
                                     g_strcmp0(transfer->subscription->target.written,
                                               lane->subscription->target.written) == 0);
    if (current && !transfer->withdrawn && !transfer->unsendable)
        observe(lane, flight, transfer->error);
    else if (transfer->status == 410)
        happening.input.no_retry = false;
    if (transfer->status == 429) {
        happening.input.throttled = true;
        happening.input.delay_ms = MAX(health_wait_ms(&lane->health, clock_steady_ms()), 1);
    }
    monitor_note_request(lane->engine->monitor, lane->removed ? NULL : lane->subscription,
                         transfer);
    report_lag(lane, transfer);
    settle(flight->ticket, happening, transfer);
}

static void add_if_expiring(GArray *events, const struct ticket *ticket)
{
    if (ticket->delivery.expires_ms)
        g_array_append_val(events, ticket->delivery.event);
}

GArray *push_events_in_flight(const struct lane *lane)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (const GList *link = lane->flights.head; link; link = link->next) {
        const struct ticket *ticket = ((const struct flight *)link->data)->ticket;
        add_if_expiring(events, ticket);
        for (guint i = 1; ticket->company && i < ticket->company->len; i++)
            add_if_expiring(events, ticket->company->pdata[i]);
    }
    g_array_sort(events, compare_ids);
    return events;
}
