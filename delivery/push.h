/* The turns of a lane that has a URL: starting requests and taking in their ends. Main thread. */
#pragma once

#include "delivery/lane.h"

/* Starts at most one request, and says whether the lane wants another turn. */
bool push_advance(struct lane *lane);

/* The transport's handler. */
void push_finish(void *unused, struct transfer *transfer);

/* The ids of the events in flight that have a ttl, ascending. The caller frees the array. */
GArray *push_events_in_flight(const struct lane *lane);
