/* Ed25519 signatures. A key may be used on several threads at once. Failure aborts. */
#pragma once

#include "core/span.h"

#include <stdint.h>

enum { ED25519_KEY_SIZE = 32, ED25519_SIGNATURE_SIZE = 64 };

struct ed25519;

/* Also writes the public key that goes with the seed. */
struct ed25519 *ed25519_new(const uint8_t seed[ED25519_KEY_SIZE],
                            uint8_t public_key[ED25519_KEY_SIZE]);
void ed25519_free(struct ed25519 *key);

/* Signs the parts, end to end. */
void ed25519_sign(const struct ed25519 *key, const struct span *parts, size_t count,
                  uint8_t signature[ED25519_SIGNATURE_SIZE]);
