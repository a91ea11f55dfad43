/* Reading a batch of events, one JSON object to a line. */
#pragma once

#include "core/event.h"
#include "http/request.h"

enum { BATCH_EVENTS_MAX = 10000 };

/* The limits on a batch in any form. */
bool batch_has_room(const GPtrArray *events, struct problem *problem);
bool batch_payload_fits(size_t size, size_t payload_max, struct problem *problem);

/* `request`, unless NULL, gives the lines its trace and its caller's tenant. Appends each event to
 * `events`, and its line number to `lines`. The problem names its line. */
bool batch_parse(struct span body, const struct request *request, int64_t hops, size_t payload_max,
                 GPtrArray *events, GArray *lines, struct problem *problem);
