/*
 * A picture is a resource as a JSON object of the fields that a user may set, in their one
 * spelling. A verbatim field is a string that holds its JSON. For a store's thread.
 */
#pragma once

#include "admin/configuration/section.h"

/* For a user, each secret is masked. */
json_t *picture_take(const struct section *section, const void *value, enum audience audience);

/* Whether two values would give the very same picture. Far quicker than taking those. */
bool pictures_are_identical(const struct section *section, const void *a, const void *b,
                            bool with_secret);

/* NULL if the picture has no such field, or it is not text. */
const char *picture_text(const json_t *picture, const char *field);

/* Puts the real value wherever `document` repeats a mask that `shown` has. */
void picture_unmask(json_t *document, const json_t *shown, const json_t *stored);

/* Whether two values of a field are the same. White space and escapes are no difference. */
bool picture_agrees(const struct section *section, const char *field, const json_t *a,
                    const json_t *b);

/* Appends a value as JSON on one line. */
void picture_append(GString *out, const json_t *value, bool verbatim);

/* Appends an entry for a configuration: the fields that differ from those of `blank`. */
void picture_emit(GString *out, const struct section *section, const json_t *picture,
                  const json_t *blank);
