/* Kinds of field that several resources have. The slot of each is a char *, NULL while unset. */
#pragma once

#include "core/fields.h"

/* Text for people, which may have line breaks. */
extern const struct field_custom prose_field;

/* These keep compact JSON: any value, an object, or an array of strings. */
extern const struct field_custom json_value_field;
extern const struct field_custom json_object_field;
extern const struct field_custom string_list_field;
