/*
 * The life of a batch, on the writer's thread.
 *
 * Before its first attempt only its manifest is written, and its lane holds the members. If that
 * attempt succeeds, as nearly all do, they complete like any other deliveries. Otherwise, or after
 * a crash, they are enlisted: each gets the batch's id, and the oldest leads. The leader waits in
 * the queues and is retried like any delivery, and the rest follow whatever becomes of it.
 */
#pragma once

#include "delivery/journal.h"

/* Writes the manifest of these deliveries, which are in event order, and returns the batch's id. */
int64_t batch_open(struct store *store, const struct delivery *members, size_t count);

/* Records how the first attempt went. `happening` is as for a single delivery. */
void batch_settle(struct journal *journal, int64_t batch, const struct delivery *members,
                  size_t count, const struct happening *happening);

/*
 * Before their lanes start: enlists the batches that have only a manifest, of these ascending
 * subscriptions or (NULL) of all.
 */
void batches_recover(struct journal *journal, GArray *subscriptions);

/* Passes on to the rest of its batch what happened to an enlisted delivery. */
void batch_follow(struct journal *journal, const struct happening *happening,
                  const struct delivery *before, const struct delivery *after);
