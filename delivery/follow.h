/*
 * Keeping copies of resources in memory. A follower hears, on the main thread, of every resource of
 * its kind at start, and then of each that any node stores or deletes: once that has committed,
 * and before it is answered. A deleted one has a document whose data is NULL.
 */
#pragma once

#include "store/store.h"

struct engine;

/* What it is shown is valid only during the call. False if the document cannot be read. */
typedef bool resource_follower(struct engine *engine, const struct resource *resource);

/* One for each kind, set in engine_start before the store is opened. */
void engine_follow(struct engine *engine, enum resource_kind kind, resource_follower *follower);

/* Shows the followers all that is stored. False if any of it cannot be read. */
bool follow_load(struct engine *engine, struct store *store);
