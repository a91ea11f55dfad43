/*
 * The OAuth access tokens of one courier's subscriptions. Belongs to its thread. Each is fetched
 * once however many transfers wait for it, and is kept only in memory.
 */
#pragma once

#include "delivery/transport/transport.h"

struct bearers;

/* Takes a transfer that is to start soon; or to end, if it has an error or is withdrawn. */
typedef void transfer_starter(void *context, void *transfer);

struct bearers *bearers_new(struct loop *loop, transfer_starter *start, void *context);

/* No transfer may be waiting. */
void bearers_free(struct bearers *bearers);

/* True if the transfer may go now. If not, it is kept, and goes to the starter later. */
bool bearers_authorize(struct bearers *bearers, struct transfer *transfer);

/* Sees each transfer that ends, and returns true if it has taken it. */
bool bearers_intercept(struct bearers *bearers, struct transfer *transfer);
