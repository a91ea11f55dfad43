/* Turning the lines of an export into lines of a batch. One thread. */
#pragma once

#include "core/answer.h"
#include "core/span.h"

#include <stdint.h>

/* Zeroed at first, but for the label. */
struct playback {
    const char *label; /* makes the idempotency keys differ from another import's; may be NULL */
    uint64_t history;  /* a hash of the lines so far that had no id */
    int64_t erased;    /* events left out */
    int64_t own;
};

/*
 * Appends the line that publishes the event again, or nothing if it cannot be: its payload is
 * erased, or it is one of the gateway's own. `line` has no space around it. The gateway judges the
 * members; this fails only for what it could not be asked about.
 */
bool playback_append(struct playback *playback, GString *batch, struct span line,
                     struct problem *problem);
