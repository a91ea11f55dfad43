#include "delivery/janitor.h"

#include "core/log.h"
#include "delivery/operation.h"
#include "delivery/pruning.h"
#include "delivery/room.h"
#include "delivery/tasks.h"

enum {
    TICK_MS = 500,
    REPORT_EVERY_MS = 10 * 1000,
    BYTES_PER_EVENT = 400, /* besides its payload, roughly */
    SLICE_BYTES = 256 * KIB,
    CROWDED_SLICE_BYTES = 4 * MIB,
    SHRINK_BYTES = 1 * MIB,
};

struct janitor {
    struct engine *engine;
    struct timer tick;
    bool running;

    struct pruning pruning;
    int sweeps_owed;          /* that have to end before all that has finished has been seen */
    int64_t tasks_due_ms;     /* steady clock */
    int64_t clock_offset_ms;  /* the wall clock less the steady one, as far as it is believed */
    int64_t clock_stepped_ms; /* when a step ahead of that was first seen, or NEVER; steady clock */

    struct room room;
    bool full;             /* as measured, and with nothing more to prune */
    int64_t recheck_bytes; /* when the room has fallen to this, measure again */
    int64_t added_bytes;   /* since the last round began */
    bool reported_full;
    int64_t report_due_ms; /* steady clock */
    bool slack_in_files;   /* they hold space that only emptying the log gives back */
};

/* One slice of pruning and shrinking, and then a measurement. */
struct round {
    struct operation operation;
    struct pruning pruning;
    int64_t cutoff_ms;
    bool prune_tasks;
    bool may_empty_log;
    bool slack_in_files;
    int64_t left_bytes; /* in use after the last slice, if this one follows it at once; or 0 */

    bool was_crowded; /* it pruned for space, and not by age */
    struct pruning_result result;
    struct store_usage usage;
};

static struct pruning_order order_for(const struct round *round, const struct store_usage *usage)
{
    const struct engine_options *options = &round->operation.engine->options;
    /* Twice what came in meanwhile, so that pruning outruns any rate of publishing. */
    int64_t grown_bytes = round->left_bytes ? MAX(usage->used_bytes - round->left_bytes, 0) : 0;
    int64_t bytes = SLICE_BYTES + 2 * grown_bytes;

    int64_t excess_bytes = room_excess_bytes(usage, options->max_disk_bytes);
    if (excess_bytes > 0)
        return (struct pruning_order){NEVER, NEVER, NEVER,
                                      MIN(excess_bytes, MAX(bytes, CROWDED_SLICE_BYTES))};

    /* The front lags, so that what finished a moment after it was made is not left behind. */
    int64_t lag_ms = MIN(options->retention_ms / 16, MINUTE_MS);
    return (struct pruning_order){round->cutoff_ms - lag_ms, round->cutoff_ms,
                                  round->operation.journal.now_ms + HOUR_MS, bytes};
}

static void round_run(struct operation *operation)
{
    struct round *round = (struct round *)operation;
    struct store *store = operation->journal.store;
    struct store_usage usage = store_usage(store);
    round->was_crowded = room_excess_bytes(&usage, operation->engine->options.max_disk_bytes) > 0;
    round->result = pruning_advance(&round->pruning, store, order_for(round, &usage));
    if (round->prune_tasks)
        tasks_prune(store, round->cutoff_ms);

    usage = store_usage(store);
    round->left_bytes = usage.used_bytes;
    if (room_wants_shrinking(&usage, operation->engine->options.max_disk_bytes)) {
        store_shrink(store, SHRINK_BYTES);
        round->result.more = round->slack_in_files = true;
    }
}

/* Measures only now, so that the events committed along with it are counted. */
static void round_after(struct operation *operation)
{
    struct round *round = (struct round *)operation;
    struct store *store = operation->journal.store;
    round->usage = store_usage(store);
    bool swollen = room_log_is_swollen(&round->usage);
    round->slack_in_files |= swollen;

    /* While a backup holds the log, trying stalls the writer; only a refusal warrants that. */
    bool refusing =
        room_for_events(&round->usage, operation->engine->options.max_disk_bytes).bytes <= 0;
    if (round->slack_in_files && round->may_empty_log && (refusing || !swollen) &&
        store_scrub(store)) {
        round->slack_in_files = false;
        round->usage = store_usage(store);
    }
}

static void take_usage(struct janitor *janitor, const struct store_usage *usage, bool pruning)
{
    struct room *room = &janitor->room;
    *room = room_for_events(usage, janitor->engine->options.max_disk_bytes);
    janitor->full = room->bytes <= 0 && !pruning;
    janitor->recheck_bytes = MAX(room->bytes - MAX(room->bytes / 8, 64 * KIB), 0);
    /* Events admitted while the round ran may have missed its commit. */
    room->bytes -= janitor->added_bytes;

    if (janitor->full == janitor->reported_full || clock_steady_ms() < janitor->report_due_ms)
        return;
    janitor->reported_full = janitor->full;
    janitor->report_due_ms = clock_steady_ms() + REPORT_EVERY_MS;
    log_warning("%s", janitor->full ? room->shortage : "There is room for events again.");
}

static bool needs_measuring(const struct janitor *janitor)
{
    return janitor->added_bytes && janitor->room.bytes <= janitor->recheck_bytes;
}

static void start_round(struct janitor *janitor, int64_t left_bytes);

static void round_done(struct operation *operation, bool committed)
{
    struct round *round = (struct round *)operation;
    struct janitor *janitor = operation->engine->janitor;
    janitor->running = false;
    if (!committed) {
        janitor->full = janitor->room.bytes <= 0;
        return;
    }
    janitor->pruning = round->pruning;
    janitor->slack_in_files = round->slack_in_files;
    janitor->sweeps_owed -= round->result.sweep_ended && janitor->sweeps_owed;

    bool searching = janitor->sweeps_owed &&
                     room_is_tight(&round->usage, operation->engine->options.max_disk_bytes);
    /* Events in the same commit may have crowded the disk after it looked. */
    bool newly_crowded =
        !round->was_crowded &&
        room_excess_bytes(&round->usage, operation->engine->options.max_disk_bytes) > 0;
    bool pruning = round->result.more || searching || newly_crowded;
    take_usage(janitor, &round->usage, pruning);
    if (pruning || needs_measuring(janitor))
        start_round(janitor, round->left_bytes);
}

/*
 * A step forward of the wall clock must not age everything at once, so it is believed only when a
 * whole retention has passed since: by then, all from before it is truly that old.
 */
static int64_t cutoff_ms(struct janitor *janitor)
{
    int64_t retention_ms = janitor->engine->options.retention_ms;
    int64_t steady_ms = clock_steady_ms();
    int64_t offset_ms = clock_wall_ms() - steady_ms;
    if (offset_ms < janitor->clock_offset_ms ||
        steady_ms - retention_ms > janitor->clock_stepped_ms)
        janitor->clock_offset_ms = offset_ms;
    bool agrees = offset_ms < janitor->clock_offset_ms + SECOND_MS;
    janitor->clock_stepped_ms = agrees ? NEVER : MIN(janitor->clock_stepped_ms, steady_ms);
    return steady_ms + janitor->clock_offset_ms - retention_ms;
}

static void start_round(struct janitor *janitor, int64_t left_bytes)
{
    static const struct operation_kind kind = {sizeof(struct round), ON_WRITER_BACKGROUND,
                                               round_run, round_after, .done = round_done};
    struct engine *engine = janitor->engine;
    if (janitor->running || engine->stopping)
        return;
    struct round *round = operation_new(engine, &kind, NULL, NULL);
    round->pruning = janitor->pruning;
    round->cutoff_ms = cutoff_ms(janitor);
    round->left_bytes = left_bytes;
    round->slack_in_files = janitor->slack_in_files;
    round->may_empty_log = !left_bytes;
    round->prune_tasks = clock_steady_ms() >= janitor->tasks_due_ms;
    if (round->prune_tasks)
        janitor->tasks_due_ms =
            clock_steady_ms() + MIN(engine->options.retention_ms, 8 * SECOND_MS);
    janitor->added_bytes = 0;
    janitor->running = true;
    operation_submit(&round->operation);
}

static void on_tick(struct timer *timer)
{
    struct janitor *janitor = OWNER(timer, struct janitor, tick);
    start_round(janitor, 0);
    timer_after(janitor->engine->loop, timer, TICK_MS);
}

bool janitor_has_room(const struct janitor *janitor, struct problem *problem)
{
    return janitor->room.bytes > 0 || problem_busy(problem, janitor->room.shortage);
}

bool janitor_is_making_room(const struct janitor *janitor)
{
    return janitor->room.bytes <= 0 && !janitor->full;
}

void janitor_note_added(struct janitor *janitor, size_t events, size_t bytes)
{
    int64_t stored_bytes = (int64_t)(bytes + bytes / 4 + events * BYTES_PER_EVENT);
    janitor->added_bytes += stored_bytes;
    janitor->room.bytes -= stored_bytes;
    if (needs_measuring(janitor))
        start_round(janitor, 0);
}

void janitor_note_finished(struct janitor *janitor)
{
    /* The sweep under way may have passed it already. */
    janitor->sweeps_owed = 2;
}

void janitor_measure(struct janitor *janitor, struct store *store)
{
    struct store_usage usage = store_usage(store);
    take_usage(janitor, &usage, false);
    timer_after(janitor->engine->loop, &janitor->tick, 0);
}

struct janitor *janitor_new(struct engine *engine)
{
    struct janitor *janitor = g_new(struct janitor, 1);
    *janitor = (struct janitor){engine, .tick.fire = on_tick, .clock_offset_ms = NEVER,
                                .clock_stepped_ms = NEVER};
    return janitor;
}

void janitor_free(struct janitor *janitor)
{
    timer_stop(&janitor->tick);
    g_free(janitor);
}
