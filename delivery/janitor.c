#include "delivery/janitor.h"

#include "core/log.h"
#include "delivery/operation.h"
#include "delivery/tasks.h"

enum {
    TICK_MS = 500,
    TASKS_EVERY_TICKS = 16,
    CHUNK_EVENTS = 256,
    SWEEP_EVENTS = 2048,
    BYTES_PER_EVENT = 400, /* besides its payload, roughly */
    SHRINK_BYTES = 1 * MIB,
    SPARE_BYTES = 64 * MIB, /* empty pages up to this are kept for reuse */
};

#define LOG_BYTES (16 * MIB)
#define LOG_BYTES_MAX (4 * GIB)
#define RESERVE_BYTES (256 * MIB)

/*
 * `front` follows the edge of retention through the events, and so sees each once. What it had to
 * leave, because it was unfinished or finished late, `sweep` comes back for again and again.
 */
struct cursors {
    int64_t front;
    int64_t sweep;
};

struct janitor {
    struct engine *engine;
    struct timer tick;
    unsigned ticks;
    bool running;
    struct cursors cursors;
    int64_t wall_minus_steady_ms; /* at start */

    int64_t room_bytes;
    int64_t recheck_bytes; /* when the room has fallen to this, measure again */
    const char *shortage;  /* what limits the room */
    bool refusing;
    size_t added, added_bytes; /* since the last round began */
    bool searching;
    bool finished_any; /* since the sweep last started over */
};

struct round {
    struct operation operation;
    struct cursors cursors;
    int64_t cutoff_ms;
    size_t quota;
    bool prune_tasks;

    struct store_usage usage;
    bool crowded; /* near --max-disk, so that age does not matter */
    bool sweep_ended;
    bool more;
};

/* What the database may use under --max-disk, which has to cover the log too. */
static int64_t budget_bytes(const struct engine_options *options)
{
    return options->max_disk_bytes ? options->max_disk_bytes - LOG_BYTES : INT64_MAX / 100;
}

/* Prunes what it may of the next events. Returns false at the first that is too young. */
static bool prune_chunk(struct round *round, int64_t *cursor, int64_t end, size_t *pruned)
{
    struct store *store = round->operation.journal.store;
    int64_t now_ms = round->operation.journal.now_ms;
    int64_t cutoff_ms = round->crowded ? NEVER - 1 : round->cutoff_ms;
    /* The front lags, so that what finished a moment after it was made is not left behind. */
    int64_t lag_ms = MIN(round->operation.engine->options.retention_ms / 16, MINUTE_MS);

    struct event_age ages[CHUNK_EVENTS];
    size_t count = store_read_ages(store, *cursor, ages, CHUNK_EVENTS);
    size_t seen = 0;
    /* An event from the future, made while the clock was wrong, must not bar the way. */
    while (seen < count && ages[seen].id < end &&
           (ages[seen].created_ms < cutoff_ms - lag_ms || ages[seen].created_ms > now_ms + HOUR_MS))
        seen++;

    for (size_t first = 0, next = 0; first < seen; first = next + 1) {
        for (next = first; next < seen && ages[next].finished_ms < cutoff_ms;)
            next++;
        if (next > first)
            store_delete_events(store, ages[first].id, ages[next - 1].id);
        *pruned += next - first;
    }
    if (seen)
        *cursor = ages[seen - 1].id + 1;
    return seen == CHUNK_EVENTS;
}

static void prune(struct round *round)
{
    struct cursors *cursors = &round->cursors;
    size_t swept = 0, pruned = 0;
    for (size_t seen = 0;
         seen < MAX(SWEEP_EVENTS, round->quota) && swept < round->quota && !round->sweep_ended;
         seen += CHUNK_EVENTS)
        round->sweep_ended = !prune_chunk(round, &cursors->sweep, cursors->front, &swept);
    if (round->sweep_ended)
        cursors->sweep = 0;

    bool ahead = true;
    for (size_t seen = swept; ahead && seen < round->quota; seen += CHUNK_EVENTS)
        ahead = prune_chunk(round, &cursors->front, INT64_MAX, &pruned);
    round->more = ahead || (swept > 0 && !round->sweep_ended);
}

static void round_run(struct operation *operation)
{
    struct round *round = (struct round *)operation;
    struct store *store = operation->journal.store;
    int64_t budget = budget_bytes(&operation->engine->options);

    struct store_usage usage = store_usage(store);
    round->crowded = usage.used_bytes > budget / 100 * 80;
    prune(round);
    if (round->prune_tasks)
        tasks_prune(store, round->cutoff_ms);

    bool oversize = usage.used_bytes + usage.reusable_bytes > budget && usage.reusable_bytes > 0;
    if (oversize || usage.reusable_bytes > MAX(SPARE_BYTES, usage.used_bytes / 4)) {
        store_shrink(store, SHRINK_BYTES);
        round->more = true;
    }
    round->usage = store_usage(store);
}

static void limit_room(struct janitor *janitor, int64_t bytes, const char *shortage)
{
    if (bytes >= janitor->room_bytes)
        return;
    janitor->room_bytes = bytes;
    janitor->shortage = shortage;
}

static void take_usage(struct janitor *janitor, const struct store_usage *usage)
{
    const struct engine_options *options = &janitor->engine->options;
    /* The reserve lets outcomes be recorded, so that the backlog drains. */
    int64_t reserve = MIN(RESERVE_BYTES, usage->volume_bytes / 4);
    int64_t reusable = usage->free_bytes > MIN(LOG_BYTES, reserve / 2) ? usage->reusable_bytes : 0;
    int64_t log_excess = MAX(usage->log_bytes - LOG_BYTES, 0);

    janitor->room_bytes = INT64_MAX;
    limit_room(janitor, usage->free_bytes + reusable - reserve,
               "The disk is nearly full, so new events are refused. Deliveries go on, and events "
               "are taken again as soon as there is room.");
    limit_room(
        janitor, budget_bytes(options) / 100 * 95 - usage->used_bytes - log_excess,
        "Unfinished deliveries fill --max-disk, so new events are refused until some finish.");
    limit_room(janitor, LOG_BYTES_MAX - usage->log_bytes,
               "A long backup is keeping the log from being emptied, so new events are refused "
               "until it ends.");
    janitor->recheck_bytes = janitor->room_bytes - MAX(janitor->room_bytes / 8, 64 * KIB);

    if (janitor->refusing != (janitor->room_bytes <= 0)) {
        janitor->refusing = !janitor->refusing;
        log_warning("%s",
                    janitor->refusing ? janitor->shortage : "There is room for events again.");
    }
}

static void start_round(struct janitor *janitor);

static void round_done(struct operation *operation, bool committed)
{
    struct round *round = (struct round *)operation;
    struct janitor *janitor = operation->engine->janitor;
    janitor->running = false;
    if (!committed)
        return;
    janitor->cursors = round->cursors;
    take_usage(janitor, &round->usage);
    /* Events admitted while it ran may not have been measured. */
    janitor->room_bytes -= (int64_t)janitor->added_bytes;

    /* When short of room, look all through what was left as soon as any of it may have finished. */
    bool searching = round->crowded && janitor->searching && !round->sweep_ended;
    if (round->crowded && !searching && janitor->finished_any && janitor->room_bytes <= 0) {
        janitor->cursors.sweep = 0;
        janitor->finished_any = false;
        searching = true;
    }
    janitor->searching = searching;
    if (round->more || searching)
        start_round(janitor);
}

static void start_round(struct janitor *janitor)
{
    static const struct operation_kind kind = {sizeof(struct round), ON_WRITER_BACKGROUND,
                                               round_run, .done = round_done};
    if (janitor->running || janitor->engine->stopping)
        return;
    /* A clock that jumps forward must not age everything at once. */
    int64_t now_ms = MIN(clock_wall_ms(), clock_steady_ms() + janitor->wall_minus_steady_ms);

    struct round *round = operation_new(janitor->engine, &kind, NULL, NULL);
    round->cursors = janitor->cursors;
    round->cutoff_ms = now_ms - janitor->engine->options.retention_ms;
    round->quota = CHUNK_EVENTS + 2 * janitor->added;
    round->prune_tasks = janitor->ticks >= TASKS_EVERY_TICKS;
    janitor->ticks %= TASKS_EVERY_TICKS;
    janitor->added = janitor->added_bytes = 0;
    janitor->running = true;
    operation_submit(&round->operation);
}

static void on_tick(struct timer *timer)
{
    struct janitor *janitor = OWNER(timer, struct janitor, tick);
    janitor->ticks++;
    /* A quiet spell's events must not make for one long slice. */
    janitor->added = 0;
    start_round(janitor);
    timer_after(janitor->engine->loop, timer, TICK_MS);
}

bool janitor_has_room(const struct janitor *janitor, struct problem *problem)
{
    return janitor->room_bytes > 0 || problem_busy(problem, janitor->shortage);
}

void janitor_note_added(struct janitor *janitor, size_t events, size_t bytes)
{
    bytes += bytes / 4 + events * BYTES_PER_EVENT;
    janitor->added += events;
    janitor->added_bytes += bytes;
    janitor->room_bytes -= (int64_t)bytes;
    if (janitor->room_bytes <= janitor->recheck_bytes)
        start_round(janitor);
}

void janitor_note_finished(struct janitor *janitor)
{
    janitor->finished_any = true;
}

void janitor_measure(struct janitor *janitor, struct store *store)
{
    struct store_usage usage = store_usage(store);
    take_usage(janitor, &usage);
    timer_after(janitor->engine->loop, &janitor->tick, 0);
}

struct janitor *janitor_new(struct engine *engine)
{
    struct janitor *janitor = g_new(struct janitor, 1);
    *janitor = (struct janitor){engine, .tick.fire = on_tick, .finished_any = true,
                                .wall_minus_steady_ms = clock_wall_ms() - clock_steady_ms()};
    return janitor;
}

void janitor_free(struct janitor *janitor)
{
    timer_stop(&janitor->tick);
    g_free(janitor);
}
