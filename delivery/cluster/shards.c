#include "delivery/cluster/shards.h"

/* Nodes of different releases must agree on this, so it must never change. */
uint64_t shard_of(int64_t id)
{
    return UINT64_C(1) << ((uint64_t)id * UINT64_C(0x9e3779b97f4a7c15) >> 58);
}

uint64_t shards_due(const struct node *self, const struct node *others, size_t count)
{
    unsigned rank = 0, staying = 1;
    for (size_t i = 0; i < count; i++) {
        bool shares = others[i].beat && !others[i].leaving;
        staying += shares;
        rank += shares && others[i].id < self->id;
    }
    uint64_t due = 0;
    for (unsigned shard = rank; shard < SHARDS && !self->leaving; shard += staying)
        due |= UINT64_C(1) << shard;
    return due;
}

uint64_t shards_claim(const struct node *self, const struct node *others, size_t count)
{
    uint64_t free = shards_due(self, others, count);
    for (size_t i = 0; i < count; i++)
        free &= ~others[i].shards;
    return self->shards | free;
}
