/*
 * A change of configuration is answered only when it is in force everywhere: once every other node
 * has acted on it, or has been out of touch for so long that it refuses requests. Main thread.
 */
#pragma once

#include "delivery/cluster/cluster.h"

/* Calls `end` on an operation whose commit had this position, now or later. */
void barrier_pass(struct cluster *cluster, struct operation *operation, int64_t position,
                  void (*end)(struct operation *operation));

/* Ends those whose wait is over. */
void barrier_check(struct cluster *cluster);
