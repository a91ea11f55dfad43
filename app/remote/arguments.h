/* Turning flags and operands into the parts of a request. */
#pragma once

#include "core/fields.h"
#include "core/span.h"

/* Field types for flags. An int64_t: a time, or a duration that stands for so long ago. */
extern const struct field_custom moment_flag;

/* clang-format off */
#define RANGE_FLAGS(since_at, until_at)                                                            \
    {"since", FIELD_CUSTOM, (since_at), .custom = &moment_flag,                                    \
     .about = "From 2030-01-31T09:00:00Z on, say, or from 2h ago"},                                \
    {"until", FIELD_CUSTOM, (until_at), .custom = &moment_flag,                                    \
     .about = "Up to, but without, this time"}
/* clang-format on */

/* A char *: text as it is, or else the contents of "@FILE". The second must be a JSON object. */
extern const struct field_custom text_flag, json_flag;

/* A GString *, from "Name: value", as the members of a JSON object. */
extern const struct field_custom headers_flag;

/* The text itself, the contents of "@FILE", or standard input for "-". NULL with a problem. */
GBytes *argument_read(const char *argument, struct problem *problem);

/* The contents of a file, or of standard input for "-". NULL with a problem. */
GBytes *argument_read_file(const char *path, struct problem *problem);

/* An operand that must be an id with this prefix, in its usual spelling. NULL with a problem. */
char *argument_id(const char *operand, const char *prefix, struct problem *problem);

/*
 * Flags are named after the API's fields, with dashes for underscores. These pass on each that is
 * set and not FIELD_HIDDEN: in an open JSON object, as a whole one to be freed, or as a query.
 */
void flags_emit(const struct field *fields, const void *flags, GString *out);
char *flags_document(const struct field *fields, const void *flags);
void flags_append_query(const struct field *fields, const void *flags, GString *path);

/* Does nothing if `value` is NULL or empty. */
void query_append(GString *path, const char *name, const char *value);

/* The member "types", from patterns with commas between them. */
void types_emit(GString *out, const char *patterns);
