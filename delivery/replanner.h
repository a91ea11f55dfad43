/*
 * Retries and deadlines are stored as times of the wall clock, so a step back would put them all
 * off by its length. The replanner notices one, and takes every timer queue through INPUT_REPLAN.
 * Main thread.
 */
#pragma once

#include "delivery/engine.h"

struct replanner *replanner_new(struct engine *engine);
void replanner_free(struct replanner *replanner);

/* While loading. A step made while the gateway was down shows in the id of the newest event. */
void replanner_start(struct replanner *replanner, struct store *store);
