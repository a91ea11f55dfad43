/* A condition on a payload's fields. Once made it does not change, and is safe on any thread. */
#pragma once

#include "core/fields.h"
#include "subscriptions/payload/reading.h"

struct filter;

/* The field type of a `struct filter *`. It takes JSON text: see json_parse_quoting. */
extern const struct field_custom filter_field;

/* No filter passes everything, unread. Any other passes only JSON. */
bool filter_passes(const struct filter *filter, struct reading *reading);

/*
 * For a payload that does not pass: appends a sentence that says why, and returns the place of
 * the clause at fault, which the filter owns.
 */
const char *filter_explain(const struct filter *filter, struct reading *reading, GString *why);
