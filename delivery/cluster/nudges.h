/* Having the writer take a turn for the sake of news alone: to hear some, or to tell it. Main
 * thread. */
#pragma once

#include "delivery/cluster/cluster.h"

void nudges_start(struct cluster *cluster);
void nudges_stop(struct cluster *cluster);

/* Says that a lane has used up one delivery under a limit that the other nodes count too. */
void nudges_tell_spent(struct engine *engine, int64_t subscription);
