/* Reading a batch of events, one JSON object to a line. */
#pragma once

#include "core/answer.h"
#include "core/event.h"

enum { BATCH_EVENTS_MAX = 10000 };

/* Appends each event to `events`, and its line number to `lines`. The problem names its line. */
bool batch_parse(struct span body, int64_t hops, size_t payload_max, GPtrArray *events,
                 GArray *lines, struct problem *problem);
