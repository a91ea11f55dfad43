/* Connections that pull deliveries 100 at a time, check them and complete them in one request. */
#pragma once

#include "run.h"

struct consumers;

/* Starts pulling. There are no consumers unless the options name a subscription. */
struct consumers *consumers_new(const struct run *run);
void consumers_free(struct consumers *consumers);

/*
 * Stops new pulls, and returns whether every request has been answered. A pull left open would
 * lease the next run's events to nobody.
 */
bool consumers_wind_down(struct consumers *consumers);
