/* What the limits on disk space allow. Pure policy; `max_disk_bytes` is 0 for no limit. */
#pragma once

#include "store/store.h"

struct room {
    int64_t bytes;        /* for new events; none if this is not positive */
    const char *shortage; /* a constant that tells a publisher what limits them */
};

struct room room_for_events(const struct store_usage *usage, int64_t max_disk_bytes);

/* How much finished history should go whatever its age. Not positive if none. */
int64_t room_excess_bytes(const struct store_usage *usage, int64_t max_disk_bytes);

/* Whether pruning early is falling behind, so that events will soon be refused. */
bool room_is_tight(const struct store_usage *usage, int64_t max_disk_bytes);

/* Whether empty pages should go back to the file system, rather than wait to be used again. */
bool room_wants_shrinking(const struct store_usage *usage, int64_t max_disk_bytes);

/* Whether a long reader, such as a backup, has made the log larger than it usually gets. */
bool room_log_is_swollen(const struct store_usage *usage);
