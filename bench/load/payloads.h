/*
 * The bytes of each event. A payload is a JSON object whose first members name the run and the
 * event's number, so what arrives can be checked without remembering what was sent.
 */
#pragma once

#include "options.h"
#include "span.h"

struct payloads;

enum payload_verdict {
    PAYLOAD_INTACT,
    PAYLOAD_CORRUPT,
    PAYLOAD_OF_ANOTHER_RUN,
};

/* Exits if the payload file cannot be used. */
struct payloads *payloads_new(const struct options *options);
void payloads_free(struct payloads *payloads);

size_t payloads_size(const struct payloads *payloads, int64_t event);
void payloads_append(const struct payloads *payloads, int64_t event, GString *buffer);

/* Checks the payload that `bytes` starts with. If it is intact, consumes it and sets `event`. */
enum payload_verdict payloads_check(const struct payloads *payloads, struct span *bytes,
                                    int64_t *event);
