/* Reading what it takes to send a ready delivery. Runs on the store's thread. */
#pragma once

#include "store/store.h"

/*
 * The event with its payload, and with the one before it for a subscription to changes; or, for
 * the leader of a batch, the batch. Returns a new reference, or NULL.
 */
struct event *cargo_load(struct store *store, const struct delivery *delivery);
