#include "delivery/timers.h"

#include "delivery/operation.h"
#include "delivery/push.h"

enum { SLICE_ROWS = 256 };

struct firing {
    struct operation operation;
    int64_t subscription;
    int64_t until_ms;
    GArray *in_flight; /* events; nothing that expired by `until_ms` has been sent since */
    int64_t next_ms;
};

static bool is_in_flight(const struct firing *firing, int64_t event)
{
    guint index = 0;
    return g_array_binary_search(firing->in_flight, &event, compare_ids, &index);
}

static void firing_run(struct operation *operation)
{
    struct firing *firing = (struct firing *)operation;
    struct journal *journal = &operation->journal;
    const struct place start = {.queue = QUEUE_TIMER};
    struct place rows[SLICE_ROWS];

    size_t count =
        store_read_queue(journal->store, firing->subscription, start, false, rows, SLICE_ROWS);
    for (size_t i = 0; i < count && rows[i].position <= firing->until_ms; i++) {
        struct happening tick = {
            rows[i].event, firing->subscription,
            .input = {INPUT_TIMER, .in_flight = is_in_flight(firing, rows[i].event)}};
        journal_apply(journal, &tick, NULL);
    }
    count = store_read_queue(journal->store, firing->subscription, start, false, rows, 1);
    firing->next_ms = count ? rows[0].position : NEVER;
}

static void firing_done(struct operation *operation, bool committed)
{
    struct firing *firing = (struct firing *)operation;
    struct lane *lane = lane_find(operation->engine, firing->subscription);
    g_array_unref(firing->in_flight);
    if (!lane)
        return;
    /* Whatever was noted while it ran was in the store before it read. */
    lane->timer_running = false;
    lane->timer_ms = NEVER;
    timers_note(lane, committed ? firing->next_ms : clock_wall_ms() + SECOND_MS);
}

static void fire(struct timer *timer)
{
    static const struct operation_kind kind = {sizeof(struct firing), ON_WRITER_BACKGROUND,
                                               firing_run, .done = firing_done};
    struct lane *lane = OWNER(timer, struct lane, timer);
    if (lane->engine->stopping || lane->removed || !lane->running)
        return;
    struct firing *firing = operation_new(lane->engine, &kind, NULL, NULL);
    firing->subscription = lane->subscription->id;
    firing->until_ms = clock_wall_ms();
    firing->in_flight = push_events_in_flight(lane);
    lane->timer_running = true;
    operation_submit(&firing->operation);
}

void timers_note(struct lane *lane, int64_t due_ms)
{
    if (!due_ms || due_ms >= lane->timer_ms || lane->timer_running)
        return;
    lane->timer_ms = due_ms;
    lane->timer.fire = fire;
    timer_at_wall(lane->engine->loop, &lane->timer, due_ms);
}

void timers_resume(struct lane *lane)
{
    if (lane->timer_ms != NEVER && !lane->timer_running)
        timer_at_wall(lane->engine->loop, &lane->timer, lane->timer_ms);
}
