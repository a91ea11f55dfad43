/* JSON Schemas, from shapes and from tables of fields. Each function returns a new reference. */
#pragma once

#include "openapi/chapter.h"

enum usage { USE_SHOWN, USE_QUERY, USE_WHOLE, USE_PATCH };

json_t *schema_of_shape(const char *shape);
json_t *schema_of_field(const struct field *field, enum usage usage);

/* An object with the fields that count in this usage. */
json_t *schema_of_fields(const struct field *fields, enum usage usage);

/* Whether a request may give this field. */
bool field_is_taken(const struct field *field);

/* Its name without the mark for one that may be absent, to be freed. */
char *member_name(const struct property *member, bool *required);

/* `text`, which may be NULL, as a sentence. */
json_t *sentence_of(const char *text);

/* Puts these among the `named` schemas, where their bases must be. One that is there is extended.
 */
void schemas_add(json_t *named, const struct schema *schemas);
