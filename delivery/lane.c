#include "delivery/lane.h"

#include "delivery/cluster/nudges.h"
#include "delivery/pull.h"
#include "delivery/push.h"
#include "delivery/roster.h"
#include "delivery/settle.h"
#include "delivery/timers.h"

enum { BUSY_MAX = 16384, SWEEP_ROOM = 512 };

struct lane *lane_find(const struct engine *engine, int64_t subscription)
{
    return g_hash_table_lookup(engine->lanes, &subscription);
}

void lane_set_room(struct lane *lane, unsigned room, unsigned floor)
{
    lane->backlog.room = room;
    lane->backlog.floor = floor;
    backlog_balance(lane);
}

void lane_take(struct ticket *ticket)
{
    backlog_take(ticket);
    ticket->lane->busy++;
}

void lane_abandon(struct ticket *ticket, const char *reason)
{
    lane_take(ticket);
    bool poll = ticket->poll_url;
    settle(ticket,
           (struct happening){.input.kind = poll ? INPUT_NO_NEWS : INPUT_ABANDON,
                              .remarks.error = reason},
           NULL);
}

struct ticket *lane_next(struct lane *lane)
{
    for (struct ticket *ticket; (ticket = backlog_next(lane));) {
        int64_t expires_ms = ticket->poll_url ? 0 : ticket->delivery.expires_ms;
        if (!expires_ms || expires_ms > clock_wall_ms())
            return ticket;
        lane_abandon(ticket, NULL);
    }
    return NULL;
}

int64_t lane_pace_wait_ms(const struct lane *lane)
{
    struct rate limit = lane->subscription->rate_limit;
    int64_t shared_ms = roster_wait_ms(lane->engine->roster, lane->subscription->tenant);
    if (!limit.count)
        return shared_ms;
    /* Timers are late by a millisecond or so, which a fast rate must be let to make up. */
    int64_t slack_ms = limit.period_ms / limit.count < 50 ? 4 : 0;
    int64_t own_ms = pace_wait_ms(&lane->pace, slack_ms, clock_steady_us());
    return MAX(own_ms, shared_ms);
}

/* Returns whether other nodes deliver under the same limits. */
static bool spend(struct lane *lane)
{
    const struct subscription *subscription = lane->subscription;
    if (subscription->rate_limit.count)
        pace_spend(&lane->pace, subscription->rate_limit, 1, clock_steady_us());
    return roster_spend(lane->engine->roster, subscription->tenant) ||
           (subscription->rate_limit.count && subscription_is_pull(subscription));
}

void lane_pace_spend(struct lane *lane)
{
    if (spend(lane))
        nudges_tell_spent(lane->engine, lane->subscription->id);
}

void lane_note_spent(struct lane *lane)
{
    if (lane)
        spend(lane);
}

static bool fail_next(struct lane *lane)
{
    lane_set_room(lane, SWEEP_ROOM, 1);
    struct ticket *ticket = lane_next(lane);
    if (ticket)
        lane_abandon(ticket, "the subscription is disabled");
    return ticket != NULL;
}

static bool advance(struct lane *lane)
{
    const struct subscription *subscription = lane->subscription;
    bool serves = subscription->state == SUBSCRIPTION_ACTIVE && subscription_is_pull(subscription);
    if (lane->removed || lane->engine->stopping || subscription->state == SUBSCRIPTION_PAUSED ||
        !(lane->running || serves)) {
        lane_set_room(lane, 0, 0);
        return false;
    }
    /* What cannot be recorded would only be sent again. */
    if (settler_is_stalled(lane->engine->settler) || !cluster_is_current(lane->engine)) {
        lane_wake_after(lane, SECOND_MS);
        return false;
    }
    if (lane->busy >= BUSY_MAX)
        return false;
    if (subscription->state == SUBSCRIPTION_DISABLED)
        return fail_next(lane);
    return subscription_is_pull(subscription) ? pull_advance(lane) : push_advance(lane);
}

static bool take_turn(struct seat *seat)
{
    struct lane *lane = OWNER(seat, struct lane, seat);
    bool more = advance(lane);
    if (!more && !backlog_is_reading(&lane->backlog) && !lane->choosing_probe)
        seat_forgo(seat);
    return more;
}

static void on_wake(struct timer *timer)
{
    seat_wake(&OWNER(timer, struct lane, wake)->seat);
}

void lane_wake_after(struct lane *lane, int64_t delay_ms)
{
    if (delay_ms <= 0)
        seat_wake(&lane->seat);
    else
        timer_after(lane->engine->loop, &lane->wake, delay_ms);
}

static struct lane *lane_new(struct engine *engine, const struct subscription *subscription)
{
    struct lane *lane = g_new0(struct lane, 1);
    lane->engine = engine;
    lane->seat.take_turn = take_turn;
    lane->wake.fire = on_wake;
    lane->timer_ms = NEVER;
    lane->running = cluster_holds(engine, subscription->id);
    backlog_init(&lane->backlog);
    seat_join(&lane->seat, engine->scheduler, subscription->tenant);
    return lane;
}

static void review_halt(struct lane *lane)
{
    lane->halted = lane->engine->stopping || !lane->running ||
                   lane->subscription->state != SUBSCRIPTION_ACTIVE;
}

void lane_set_running(struct lane *lane, bool running)
{
    lane->running = running;
    review_halt(lane);
    health_reset(&lane->health, lane->subscription);
    timers_resume(lane);
    seat_unpark(&lane->seat);
}

struct lane *lane_configure(struct engine *engine, struct subscription *subscription)
{
    struct lane *lane = lane_find(engine, subscription->id);
    if (!lane)
        lane = lane_new(engine, subscription);
    g_autoptr(subscription_t) before = lane->subscription;
    lane->subscription = subscription_ref(subscription);
    g_hash_table_replace(engine->lanes, &subscription->id, lane);

    if (!before || before->state != subscription->state ||
        g_strcmp0(before->target.written, subscription->target.written) != 0)
        health_reset(&lane->health, subscription);
    if (before && (before->rate_limit.count != subscription->rate_limit.count ||
                   before->rate_limit.period_ms != subscription->rate_limit.period_ms))
        lane->pace = (struct pace){0};
    review_halt(lane);
    pull_configure(lane);
    seat_unpark(&lane->seat);
    return lane;
}

void lane_recover(struct lane *lane, struct place head)
{
    if (head.queue == QUEUE_TIMER)
        timers_note(lane, head.position);
    else if (head.queue < WORK_QUEUE_COUNT)
        lane->backlog.queues[head.queue].horizon =
            MIN(lane->backlog.queues[head.queue].horizon, head.event);
}

void lane_note(struct lane *lane, const struct change *change)
{
    backlog_note(lane, &change->delivery, change->event);
    timers_note(lane, delivery_timer_ms(&change->delivery));
    if (delivery_work_queue(&change->delivery) != QUEUE_COUNT)
        seat_wake(&lane->seat);
}

void lanes_forget_comparisons(struct engine *engine)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, engine->lanes);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct lane *lane = value;
        if (lane->subscription->format != FORMAT_CHANGES)
            continue;
        lane->upsets++;
        lane_set_room(lane, 0, 0);
        seat_wake(&lane->seat);
    }
}

void lane_wind_down(struct lane *lane)
{
    lane->halted = true;
    pull_dismiss(lane);
}

static void free_if_done(struct lane *lane)
{
    if (!lane->removed || lane->busy)
        return;
    timer_stop(&lane->wake);
    timer_stop(&lane->timer);
    timer_stop(&lane->idle);
    seat_leave(&lane->seat);
    subscription_unref(lane->subscription);
    g_free(lane);
}

void lane_let_go(struct lane *lane)
{
    if (lane->busy-- >= BUSY_MAX)
        seat_wake(&lane->seat);
    free_if_done(lane);
}

void lane_release(struct ticket *ticket)
{
    struct lane *lane = ticket->lane;
    ticket_free(ticket);
    lane_let_go(lane);
}

void lane_release_all(GPtrArray *tickets, bool settled)
{
    for (guint i = 0; i < tickets->len; i++) {
        struct ticket *ticket = tickets->pdata[i];
        struct change unchanged = {CHANGE_DELIVERY, .delivery = ticket->delivery};
        struct lane *lane = settled || ticket->lane->removed ? NULL : ticket->lane;
        lane_release(ticket);
        if (lane)
            lane_note(lane, &unchanged);
    }
    g_ptr_array_unref(tickets);
}

void lane_remove(struct lane *lane)
{
    if (!lane)
        return;
    g_hash_table_remove(lane->engine->lanes, &lane->subscription->id);
    lane->removed = true;
    lane_wind_down(lane);
    lane_set_room(lane, 0, 0);
    free_if_done(lane);
}
