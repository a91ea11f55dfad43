#include "delivery/room.h"

#include "core/units.h"

#define LOG_BYTES (16 * MIB) /* the most that the log takes unless a reader holds it */
#define LOG_BYTES_MAX (4 * GIB)
#define RESERVE_BYTES (256 * MIB)
#define SPARE_BYTES (64 * MIB)

enum { PRUNE_PERCENT = 80, TIGHT_PERCENT = 85, REFUSE_PERCENT = 95 };

static const char disk_full[] = "The disk is nearly full, so new events are refused. Deliveries go "
                                "on, and events are taken again as soon as there is room.";
static const char budget_full[] =
    "Unfinished deliveries fill --max-disk, so new events are refused until some finish.";
static const char log_full[] = "A long backup is keeping the log from being emptied, so new events "
                               "are refused until it ends.";

/* A share of what the database may use under --max-disk, which has to cover the log too. */
static int64_t budget_bytes(int64_t max_disk_bytes, int percent)
{
    return max_disk_bytes ? (max_disk_bytes - LOG_BYTES) / 100 * percent : INT64_MAX;
}

static int64_t volume_room_bytes(const struct store_usage *usage)
{
    /* Some file systems do not tell their size. */
    if (!usage->volume_bytes)
        return INT64_MAX;
    /* The reserve lets outcomes be recorded, so that the backlog drains. */
    int64_t reserve = MIN(RESERVE_BYTES, usage->volume_bytes / 4);
    /* Empty pages can be filled only by way of the log, which needs space of its own. */
    bool log_fits = usage->free_bytes > MIN(LOG_BYTES, reserve / 2);
    return usage->free_bytes + (log_fits ? usage->reusable_bytes : 0) - reserve;
}

static struct room lesser(struct room first, struct room second)
{
    return second.bytes < first.bytes ? second : first;
}

struct room room_for_events(const struct store_usage *usage, int64_t max_disk_bytes)
{
    int64_t log_excess = MAX(usage->log_bytes - LOG_BYTES, 0);
    struct room volume = {volume_room_bytes(usage), disk_full};
    struct room log = {LOG_BYTES_MAX - usage->log_bytes, log_full};
    struct room budget = {
        budget_bytes(max_disk_bytes, REFUSE_PERCENT) - usage->used_bytes - log_excess,
        log_excess ? log_full : budget_full,
    };
    return lesser(volume, lesser(budget, log));
}

int64_t room_excess_bytes(const struct store_usage *usage, int64_t max_disk_bytes)
{
    return usage->used_bytes - budget_bytes(max_disk_bytes, PRUNE_PERCENT);
}

bool room_is_tight(const struct store_usage *usage, int64_t max_disk_bytes)
{
    return usage->used_bytes > budget_bytes(max_disk_bytes, TIGHT_PERCENT);
}

bool room_wants_shrinking(const struct store_usage *usage, int64_t max_disk_bytes)
{
    bool oversize = usage->used_bytes + usage->reusable_bytes > budget_bytes(max_disk_bytes, 100);
    return usage->reusable_bytes > (oversize ? 0 : MAX(SPARE_BYTES, usage->used_bytes / 4));
}

bool room_log_is_swollen(const struct store_usage *usage)
{
    return usage->log_bytes > LOG_BYTES;
}
