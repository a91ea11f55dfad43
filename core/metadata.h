/* A user's own notes on a resource. Safe on any thread. */
#pragma once

#include "core/fields.h"

/* The field type of a char * that holds a JSON object of strings, or NULL for an empty one. */
extern const struct field_custom metadata_field;
