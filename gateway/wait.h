/* Holding a request until an event has ended. A held request costs no thread. Main thread. */
#pragma once

#include "delivery/engine.h"
#include "http/request.h"

#define WAIT_MAX_MS (5 * MINUTE_MS)

/* Takes the wait from "Prefer: wait=5", unless `wait_ms` is set already. */
bool wait_read_preference(const struct request *request, int64_t *wait_ms, struct problem *problem);

/*
 * Answers with the event: 200 once it is final, or 202 at the deadline. `unfinished` is how many
 * of its deliveries are known to be so; with 0 the event is read at once to find out.
 */
void wait_begin(struct engine *engine, struct request *request, int64_t event, size_t unfinished,
                int64_t wait_ms);
