/* Deleting finished events, oldest first, a slice at a time. Writer's thread, in a transaction. */
#pragma once

#include "store/store.h"

/*
 * Where pruning has got to; zero at first. `front` follows the edge of retention through the
 * events, and so sees each once. What it had to leave, because it was unfinished or finished late,
 * `sweep` comes back for again and again. Keep a slice's changes to this only if it commits.
 */
struct pruning {
    int64_t front;
    int64_t sweep;
    int64_t floor; /* no event is older; PostgreSQL would step over the deleted ones each time */
    size_t stride; /* events to delete before seeing what that freed; their sizes are not known */
};

struct pruning_order {
    int64_t made_before_ms;
    int64_t finished_before_ms;
    int64_t future_ms; /* events past this were made by a wrong clock, and must not bar the way */
    int64_t bytes;     /* stop once so many are freed */
};

struct pruning_result {
    bool more;        /* another slice would probably find something */
    bool sweep_ended; /* the next starts from the oldest event again */
};

struct pruning_result pruning_advance(struct pruning *pruning, struct store *store,
                                      struct pruning_order order);
