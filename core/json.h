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

/* The same for an array or object with no space around it. An object gives names and values. */
bool json_next_item(struct span container, struct span *item);

/* Appends the text of a valid JSON string, given with its quotes. Half a pair becomes U+FFFD. */
void json_append_text(GString *out, struct span string);

/* Appends UTF-8 text, which may hold NUL, as a JSON string. */
void json_append_string(GString *out, struct span text);

/*
 * Parses an API document, which must be an object; no text at all counts as an empty one.
 * The member named `verbatim`, if any, is left out of the tree and returned in `value` as written.
 * Returns NULL with a problem.
 */
json_t *json_parse_document(struct span text, const char *verbatim, struct span *value,
                            struct problem *problem);

/*
 * The same, but each member in `names` (which ends with NULL, and matches in any letter case)
 * becomes a string that holds its value as written, unless that is null.
 */
json_t *json_parse_quoting(struct span text, const char *const *names, struct problem *problem);

/* Frees what the calling thread holds for checking JSON. */
void json_thread_end(void);
