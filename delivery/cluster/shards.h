/* Which node should run what. Pure policy. A set of shards is a bit for each. */
#pragma once

#include "store/cluster.h"

enum { SHARDS = 64 };

uint64_t shard_of(int64_t id);

/*
 * The share of `self`, given all the other nodes. Every node that sees the same ones agrees. One
 * that is still loading, or leaving, has none.
 */
uint64_t shards_due(const struct node *self, const struct node *others, size_t count);

/* What it holds, and the rest of its share that nobody else still holds. */
uint64_t shards_claim(const struct node *self, const struct node *others, size_t count);
