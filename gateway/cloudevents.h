/* Reading CloudEvents 1.0 from a request, in any mode of their HTTP binding. */
#pragma once

#include "gateway/draft.h"

enum content_mode { MODE_NATIVE, MODE_BINARY, MODE_STRUCTURED, MODE_BATCHED };

enum content_mode content_mode_of(const struct request *request);

/* For the binary and structured modes. `draft` is zeroed at first. NULL with a problem. */
struct event *cloudevent_read(struct request *request, enum content_mode mode, struct draft *draft,
                              struct problem *problem);

/* Appends each event of a batched request to `events`. */
bool cloudevents_read_batch(struct request *request, size_t payload_max, GPtrArray *events,
                            struct problem *problem);

/* Says in the problem which event of a batch it is about, counting from zero. Returns false. */
bool cloudevents_blame(size_t index, struct problem *problem);
