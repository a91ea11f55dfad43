/*
 * Publishing a schedule's events as they fall due. Each is stored in the same transaction that
 * moves the schedule on, so no crash can repeat or lose one. Main thread.
 */
#pragma once

#include "delivery/origins/origin.h"

void firing_start(struct origin *schedule);
void firing_stop(struct origin *schedule);
