/*
 * Retries, schedules, deadlines and expiries wait in the store, in each subscription's timer
 * queue. A lane keeps only the time of the first, and then has the writer apply what is due.
 */
#pragma once

#include "delivery/lane.h"

/* Tells the lane that its timer queue has a row at this time; 0 says nothing. Main thread. */
void timers_note(struct lane *lane, int64_t due_ms);

/* For a lane that starts to run: its time may have come meanwhile. */
void timers_resume(struct lane *lane);
