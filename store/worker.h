/*
 * A thread that runs jobs on a store. Jobs are submitted and finished on the loop's thread.
 *
 * The writer runs all that have queued in one transaction with one sync; what arrives meanwhile is
 * the next batch. Jobs finish in the order they ran, so a job that reads sees exactly the changes
 * of the jobs that finished before it.
 */
#pragma once

#include "core/loop.h"
#include "store/store.h"

struct job {
    /* On the worker's thread, inside a transaction. */
    void (*run)(struct job *job, struct store *store);
    /* Optional: on the worker's thread after a successful commit, outside any transaction. */
    void (*after)(struct job *job, struct store *store);
    /* On the loop's thread. If not `committed`, nothing it wrote or read counts. */
    void (*done)(struct job *job, bool committed);
    /* Background jobs get only a few milliseconds of each batch. */
    bool background;

    bool committed;
    GList link;
};

struct worker;

/* Takes the store. */
struct worker *worker_start(struct loop *loop, struct store *store, enum store_role role);

void worker_submit(struct worker *worker, struct job *job);

/* Whether every submitted job is done. */
bool worker_is_idle(const struct worker *worker);

/* The worker must be idle. */
void worker_stop(struct worker *worker);
