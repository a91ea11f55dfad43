#include "delivery/pruning.h"

#include "core/units.h"
#include "store/log.h"

enum {
    CHUNK_EVENTS = 256,
    STRIDE_BYTES = 512 * KIB,
    /* How far each cursor may look in one slice, which bounds a slice that frees nothing. */
    CHUNKS_MIN = 8,
    BYTES_PER_CHUNK = 64 * KIB,
};

struct slice {
    struct pruning *pruning;
    struct store *store;
    struct pruning_order order;
    int64_t used_bytes;
    int64_t target_bytes;
    size_t deleted;
};

static bool is_too_young(const struct slice *slice, const struct event_age *age)
{
    return age->created_ms >= slice->order.made_before_ms &&
           age->created_ms <= slice->order.future_ms;
}

static void delete_run(struct slice *slice, const struct event_age *ages, size_t count)
{
    if (count == 0)
        return;
    store_delete_events(slice->store, ages[0].id, ages[count - 1].id);
    store_note_pruned(slice->store, ages[count - 1].id);
}

static void note_deleted(struct slice *slice, size_t count)
{
    int64_t used_bytes = store_usage(slice->store).used_bytes;
    size_t freed_bytes = (size_t)MAX(slice->used_bytes - used_bytes, 1);
    size_t *stride = &slice->pruning->stride;
    *stride = MIN(count * STRIDE_BYTES / freed_bytes, MIN(2 * *stride, CHUNK_EVENTS));
    *stride = MAX(*stride, 1);
    slice->used_bytes = used_bytes;
    slice->deleted += count;
}

/* Returns false when the cursor can go no further. */
static bool prune_chunk(struct slice *slice, int64_t *cursor, int64_t end)
{
    struct event_age ages[CHUNK_EVENTS];
    size_t count = store_read_ages(slice->store, *cursor, ages, CHUNK_EVENTS);
    if (count && *cursor <= slice->pruning->floor)
        slice->pruning->floor = ages[0].id;
    size_t next = 0, run_start = 0, deleted = 0;
    for (; next < count && deleted < slice->pruning->stride; next++) {
        if (ages[next].id >= end || is_too_young(slice, &ages[next]))
            break;
        *cursor = ages[next].id + 1;
        if (ages[next].finished_ms < slice->order.finished_before_ms) {
            deleted++;
        } else {
            delete_run(slice, ages + run_start, next - run_start);
            run_start = next + 1;
        }
    }
    delete_run(slice, ages + run_start, next - run_start);

    bool open = next == CHUNK_EVENTS || deleted == slice->pruning->stride;
    if (deleted)
        note_deleted(slice, deleted);
    return open;
}

/* The same, for as many chunks as the slice allows. */
static bool prune_from(struct slice *slice, int64_t *cursor, int64_t end)
{
    int64_t chunks = CHUNKS_MIN + slice->order.bytes / BYTES_PER_CHUNK;
    for (; chunks > 0 && slice->used_bytes > slice->target_bytes; chunks--)
        if (!prune_chunk(slice, cursor, end))
            return false;
    return true;
}

struct pruning_result pruning_advance(struct pruning *pruning, struct store *store,
                                      struct pruning_order order)
{
    int64_t used_bytes = store_usage(store).used_bytes;
    struct slice slice = {pruning, store, order, used_bytes,
                          .target_bytes = used_bytes - order.bytes};
    pruning->stride = MAX(pruning->stride, 1);

    bool sweeping = prune_from(&slice, &pruning->sweep, pruning->front);
    bool fruitful = sweeping && slice.deleted > 0;
    if (!sweeping)
        pruning->sweep = pruning->floor;
    bool ahead = prune_from(&slice, &pruning->front, INT64_MAX);
    return (struct pruning_result){.more = ahead || fruitful, .sweep_ended = !sweeping};
}
