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
    /* Optional: gives the store its hints before any job of the batch runs; see store.h. */
    void (*foresee)(struct job *job, struct store *store);
    /* On the worker's thread, inside a transaction. */
    void (*run)(struct job *job, struct store *store);
    /* Optional: on the worker's thread after a successful commit, outside any transaction. */
    void (*after)(struct job *job, struct store *store);
    /* On the loop's thread. If not `committed`, nothing it wrote or read counts. */
    void (*done)(struct job *job, bool committed);
    /* Background jobs get only a few milliseconds of each batch. */
    bool background;

    bool committed;
    bool unasked; /* it came from the prelude */
    GList link;
};

struct worker;

/*
 * Called as each batch begins. It may return a job that has run already, which is then the first to
 * be done, and counts as committed whatever becomes of the batch. Its `after` comes last.
 */
typedef struct job *worker_prelude(void *context, struct store *store);

/* Takes the store. `prelude` may be NULL. */
struct worker *worker_start(struct loop *loop, struct store *store, enum store_role role,
                            worker_prelude *prelude, void *context);

void worker_submit(struct worker *worker, struct job *job);

/* Whether every submitted job is done. */
bool worker_is_idle(const struct worker *worker);

/* The worker must be idle. */
void worker_stop(struct worker *worker);
