/*
 * Telling the other nodes what an operation changed, and hearing the same from them. What is heard
 * becomes an operation at the head of the writer's next batch, with a `foreign` journal. So each
 * node sees all changes in the order of their commits, as if its own writer had made them.
 * Writer's thread.
 */
#pragma once

#include "delivery/cluster/cluster.h"

/* Returns whether it told of a change of configuration. */
bool news_tell(const struct journal *journal);

/* A worker's prelude, whose context is the engine. */
struct job *news_hear(void *context, struct store *store);
