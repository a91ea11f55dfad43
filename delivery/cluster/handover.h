/*
 * Starting and stopping lanes as shards come and go. A lane starts only once no node reports
 * requests in flight for it, so a planned handover repeats nothing and keeps the order.
 */
#pragma once

#include "delivery/cluster/cluster.h"

/* From now on this node holds these shards. */
void handover_hold(struct cluster *cluster, uint64_t shards);
