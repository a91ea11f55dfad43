/* The publishing connections: one event a request, in a closed loop or at a fixed rate. */
#pragma once

#include "run.h"

struct producers;

/* Connects them all. */
struct producers *producers_new(const struct run *run);
void producers_free(struct producers *producers);

/*
 * Gives what is due to the idle connections. Returns when the next event is due, or INT64_MAX if
 * publishing waits for something other than the clock.
 */
int64_t producers_publish(struct producers *producers);

/* Whether the last event has been sent. */
bool producers_are_done(const struct producers *producers);
