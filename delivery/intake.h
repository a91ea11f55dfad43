/* Storing producers' events, each at most once for its idempotency key. Writer's thread. */
#pragma once

#include "delivery/journal.h"

#define KEY_REUSED                                                                                 \
    "This idempotency key was used for a different request. Send the same request again, or use "  \
    "a new key."

/*
 * Gives each event an id: a new one or, where `repeats` says so, that of the event it repeats.
 * If one reuses a key for a different request (409), or takes the request past the limits on
 * matching (413), stores none, and sets `conflict` to its index.
 */
bool intake_publish(struct journal *journal, struct event *const *events, size_t count,
                    bool *repeats, size_t *conflict, struct problem *problem);
