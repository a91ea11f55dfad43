/*
 * This node among the others on one database. Main thread.
 *
 * Every node knows every subscription and hears of every change, but a lane runs only on the node
 * that holds its shard. Heartbeats share the shards out. With SQLite there is no cluster, and each
 * function that takes an engine answers as for a node that is alone.
 */
#pragma once

#include "delivery/operation.h"
#include "store/cluster.h"

enum {
    HEARTBEAT_MS = 500,
    /* A node that has not reached the database for this long neither sends nor answers. */
    CURRENT_MS = 6000,
    /* The others take it for dead after watching it stay silent for this long. */
    SILENCE_MS = 10000,
    /* Or this long, before its first heartbeat: it may have much to load. */
    LOADING_MS = 60000,
};

/* Another node, as of this one's last heartbeat. */
struct peer {
    struct node node; /* which owns its url and report */
    int64_t heard_ms; /* when its beat was last seen to change; steady clock */
};

struct cluster {
    struct engine *engine;
    struct node self;
    GArray *peers;
    int64_t met_position;             /* of the commit after which those were read */
    _Atomic int64_t current_until_ms; /* steady clock; couriers read it too */
    const char *fence;                /* as store_fence gave it */
    _Atomic uint64_t running;         /* the shards of `self`, for the writer's thread */

    struct timer beat;
    bool beating;
    bool urgent;   /* beat again at once */
    bool announce; /* and have the others look */

    bool taking_over;
    bool lanes_wait;     /* some in its shards do not run yet */
    GHashTable *reports; /* the peers'; see reports.h */
    GBytes *report;
    int64_t report_due_ms; /* steady clock */

    struct listener *listener;
    int wake;
    bool nudging, nudged;
    GArray *spent; /* subscriptions, for the next nudge to tell of */
    GQueue held;   /* see barrier.h */
    struct timer release;
};

/* At start, in a transaction before anything is loaded: joins the others. */
void cluster_join(struct engine *engine, struct store *store);

/* Once the writer runs. */
void cluster_start(struct engine *engine);

/* Gives up the shards. The node stays until its store closes. */
void cluster_wind_down(struct engine *engine);
void cluster_free(struct engine *engine);

/* Sends a heartbeat now. With `announce`, the other nodes answer it with theirs. */
void cluster_beat(struct cluster *cluster, bool announce);

/* Whether the work of this subscription, or schedule, falls to this node. */
bool cluster_holds(const struct engine *engine, int64_t id);

/* Whether this node has heard from the database recently enough to act on what it knows. */
bool cluster_is_current(const struct engine *engine);
