/* A subscription's signing secrets: the current one, and those a rotation has not yet ended. */
#pragma once

#include "core/fields.h"

enum { RETIRED_MAX = 4 };

struct secret {
    char *text; /* "whsec_" and base64 */
    GBytes *key;
    int64_t until_ms; /* for a retired one */
};

/* The field types of a struct secret, and of a GArray of retired ones that may be NULL. */
extern const struct field_custom secret_field;
extern const struct field_custom retired_secrets_field;

void secret_generate(struct secret *secret);

/* Moves `current` among the retired. No retired secret signs after `until_ms`. */
bool secret_retire(struct secret *current, GArray **retired, int64_t now_ms, int64_t until_ms,
                   struct problem *problem);
