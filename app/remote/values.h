/* Picking values out of a gateway's answer, which is valid JSON, with their spelling kept. */
#pragma once

#include "core/json.h"

/* The value at a path such as "stats.pending". `data` is NULL if it is absent or null. */
struct span value_at(struct span json, const char *path);

/* Appends a string's text, a list of strings with commas between, or other JSON on one line. */
void value_append(GString *out, struct span value);

/* The same for the value at a path, to be freed. It is empty if there is none. */
char *value_text(struct span json, const char *path);

int64_t value_integer(struct span json, const char *path);

/* Steps `item`, zeroed at first, through a value that may not be an array after all. */
bool value_next(struct span array, struct span *item);
