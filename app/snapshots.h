/* Periodic snapshots of a data folder, on a thread of their own. */
#pragma once

#include "core/answer.h"

#include <stdint.h>

struct snapshot_options {
    char *folder; /* where they go */
    int64_t every_ms;
    int64_t keep;
};

struct snapshots;

/* The arguments must outlive it. Returns NULL with a problem. */
struct snapshots *snapshots_start(const char *data_folder, const struct snapshot_options *options,
                                  struct problem *problem);

/* Gives up a snapshot that is under way. */
void snapshots_stop(struct snapshots *snapshots);
