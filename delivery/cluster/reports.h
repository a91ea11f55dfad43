/*
 * What a lane is doing, wherever that is. With each heartbeat a node reports on those of its lanes
 * that are not simply idle. Main thread.
 */
#pragma once

#include "delivery/cluster/cluster.h"
#include "delivery/lane.h"

struct lane_status {
    int64_t subscription;
    int64_t in_flight;
    int64_t concurrency;
    int64_t consumers;
    int64_t held_until_ms;
    int64_t failing_since_ms;
    bool unreachable;
    bool sending; /* it has requests under way, or outcomes to record */
    bool pulled;  /* just now */
};

/* Over all nodes, as of the last heartbeat. The lane may be NULL. */
struct lane_status reports_status(const struct lane *lane);

/* This node's report. Writing one visits every lane, so heartbeats in quick succession share it. */
GBytes *reports_own(struct cluster *cluster);

/* Reads the peers' reports. */
void reports_take(struct cluster *cluster);
