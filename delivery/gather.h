/* Closing batches: a lane's waiting deliveries become one by count, by bytes or by time. Main
 * thread. */
#pragma once

#include "delivery/lane.h"

/* Whether this ticket has to be put in a batch before it can go. */
bool gather_is_needed(const struct ticket *ticket);

/*
 * Starts a batch with the ticket whose turn it is, or returns false and has the lane woken when
 * one is due. Once its manifest is on disk, `closed` gets one busy ticket for all of it.
 */
bool gather(struct ticket *first, void (*closed)(struct ticket *batch));
