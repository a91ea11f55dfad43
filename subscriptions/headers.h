/* A subscription's own headers, held as a NULL-terminated array of "Name: value" lines. */
#pragma once

#include "core/fields.h"

extern const struct field_custom headers_field;

/* The line for this name, in any letter case, or NULL. `lines` may be NULL. */
const char *headers_find(char *const *lines, const char *name);

/* What is wrong with the name of a header that a user wants sent, or NULL. */
const char *header_name_check(const char *name);
