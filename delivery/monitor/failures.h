/* One line in the log for each failed attempt, as far as a flood of them allows. */
#pragma once

#include "delivery/journal.h"

#include "core/loop.h"

/* On the writer's thread: notes a failed attempt, and the delivery as it left it. */
void failure_note(struct journal *journal, const struct delivery *delivery,
                  const struct attempt *attempt);

/* The rest are the main thread's. */

struct failure_log *failure_log_new(struct loop *loop);
void failure_log_free(struct failure_log *log);

/* For a CHANGE_FAILURE that this node made. */
void failure_log_write(struct failure_log *log, const struct change *change);
