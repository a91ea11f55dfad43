#include "delivery/replanner.h"

#include "delivery/lane.h"
#include "delivery/operation.h"
#include "store/log.h"

enum { TICK_MS = 1000, LEAST_STEP_MS = 1000, SLICE_ROWS = 256 };

struct replanner {
    struct engine *engine;
    struct timer tick;
    int64_t offset_ms;     /* the wall clock less the steady one, at the last tick */
    bool stepped;          /* since the last sweep began */
    GArray *subscriptions; /* still to be swept, from the last */
    struct place from;     /* in the timer queue of that one */
    bool running;
};

struct slice {
    struct operation operation;
    int64_t subscription;
    struct place from;
    bool more;
};

static void slice_run(struct operation *operation)
{
    struct slice *slice = (struct slice *)operation;
    struct place rows[SLICE_ROWS];
    size_t count = store_read_queue(operation->journal.store, slice->subscription, slice->from,
                                    false, rows, SLICE_ROWS);
    for (size_t i = 0; i < count; i++) {
        struct happening step = {rows[i].event, slice->subscription, .input.kind = INPUT_REPLAN};
        journal_apply(&operation->journal, &step, NULL);
        slice->from = (struct place){QUEUE_TIMER, rows[i].position, rows[i].event + 1};
    }
    slice->more = count == SLICE_ROWS;
}

static void sweep(struct replanner *replanner);

static void slice_done(struct operation *operation, bool committed)
{
    const struct slice *slice = (struct slice *)operation;
    struct replanner *replanner = operation->engine->replanner;
    replanner->running = false;
    if (!committed)
        return;
    replanner->from = slice->more ? slice->from : (struct place){.queue = QUEUE_TIMER};
    if (!slice->more)
        g_array_set_size(replanner->subscriptions, replanner->subscriptions->len - 1);
    sweep(replanner);
}

static void sweep(struct replanner *replanner)
{
    static const struct operation_kind kind = {sizeof(struct slice), ON_WRITER_BACKGROUND,
                                               slice_run, .done = slice_done};
    GArray *left = replanner->subscriptions;
    if (replanner->running || !left->len || replanner->engine->stopping)
        return;
    struct slice *slice = operation_new(replanner->engine, &kind, NULL, NULL);
    slice->subscription = g_array_index(left, int64_t, left->len - 1);
    slice->from = replanner->from;
    replanner->running = true;
    operation_submit(&slice->operation);
}

static void list_lanes_with_timers(struct replanner *replanner)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, replanner->engine->lanes);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct lane *lane = value;
        if (lane->running && lane->timer_ms != NEVER)
            g_array_append_val(replanner->subscriptions, lane->subscription->id);
    }
}

static void on_tick(struct timer *timer)
{
    struct replanner *replanner = OWNER(timer, struct replanner, tick);
    int64_t offset_ms = clock_wall_ms() - clock_steady_ms();
    replanner->stepped |= offset_ms < replanner->offset_ms - LEAST_STEP_MS;
    replanner->offset_ms = offset_ms;
    if (replanner->stepped && !replanner->subscriptions->len) {
        replanner->stepped = false;
        list_lanes_with_timers(replanner);
    }
    sweep(replanner);
    timer_after(replanner->engine->loop, timer, TICK_MS);
}

void replanner_start(struct replanner *replanner, struct store *store)
{
    int64_t latest_ms = MAX(id_time_ms(store_log_bounds(store).newest), clock_wall_ms());
    replanner->offset_ms = latest_ms - clock_steady_ms();
    timer_after(replanner->engine->loop, &replanner->tick, TICK_MS);
}

struct replanner *replanner_new(struct engine *engine)
{
    struct replanner *replanner = g_new(struct replanner, 1);
    *replanner = (struct replanner){engine, .tick.fire = on_tick, .from.queue = QUEUE_TIMER,
                                    .subscriptions = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    return replanner;
}

void replanner_free(struct replanner *replanner)
{
    timer_stop(&replanner->tick);
    g_array_unref(replanner->subscriptions);
    g_free(replanner);
}
