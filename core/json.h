/*
 * Reading JSON, on any thread. API documents become jansson trees. Payloads and results never do,
 * since a tree rewrites numbers and escapes: they stay spans of the text they came in.
 */
#pragma once

#include "core/answer.h"
#include "core/span.h"

#include <jansson.h>

bool json_is_valid(struct span text);

/* The value of a member of `object`, which must be valid JSON. `data` is NULL if there is none. */
struct span json_member(struct span object, const char *name);

/* Steps `item`, zeroed at first, through the elements of the valid JSON array `array`. */
bool json_next_element(struct span array, struct span *item);

/*
 * Parses an API document, which must be an object; no text at all counts as an empty one.
 * The member named `verbatim`, if any, is left out of the tree and returned in `value` as written.
 * Returns NULL with a problem.
 */
json_t *json_parse_document(struct span text, const char *verbatim, struct span *value,
                            struct problem *problem);

/* Frees what the calling thread holds for checking JSON. */
void json_thread_end(void);
