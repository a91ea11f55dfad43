/*
 * The life of a batch, on the writer's thread. Its members are ordinary deliveries that carry its
 * id. The oldest leads: it waits in the queues and is retried like any other, and the rest follow
 * whatever becomes of it.
 */
#pragma once

#include "delivery/journal.h"

/*
 * Makes a batch of those of the deliveries, in event order, that are still as given. `events`, if
 * not NULL, holds their cargo.
 */
void batch_form(struct journal *journal, const struct delivery *deliveries,
                struct event *const *events, size_t count);

/* Passes on to the rest of its batch what happened to a delivery that was in one. */
void batch_follow(struct journal *journal, const struct happening *happening,
                  const struct delivery *before, const struct delivery *after);
