/* A subscription's signing secrets: the current one, and those a rotation has not yet ended. */
#pragma once

#include "core/ed25519.h"
#include "core/fields.h"

enum { RETIRED_MAX = 4 };

enum signing { SIGNING_HMAC, SIGNING_ED25519 };
#define SIGNING_NAMES "hmac", "ed25519"

struct secret {
    char *text; /* "whsec_" or "whsk_", and base64 */
    GBytes *key;
    struct ed25519 *pair; /* these two are set only for "whsk_" */
    char *public_key;     /* "whpk_" and base64 */
    int64_t until_ms;     /* for a retired one */
};

/* The field types of a struct secret, and of a GArray of retired ones that may be NULL. */
extern const struct field_custom secret_field;
extern const struct field_custom retired_secrets_field;

/* Shows the public key of a struct secret, and neither stores nor owns anything. */
extern const struct field_custom public_key_field;

void secret_generate(struct secret *secret, enum signing signing);

enum signing secret_signing(const struct secret *secret);

/* Refuses a secret of another kind than was asked for. */
bool secret_suits(const struct secret *secret, enum signing signing, struct problem *problem);

/* Moves `current` among the retired. No retired secret signs after `until_ms`. */
bool secret_retire(struct secret *current, GArray **retired, int64_t now_ms, int64_t until_ms,
                   struct problem *problem);
