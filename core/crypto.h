/* Randomness, hashing, authentication and encryption, on any thread. Failure aborts. */
#pragma once

#include "core/span.h"

#include <stdbool.h>
#include <stdint.h>

enum { KEY_SIZE = 32, MAC_SIZE = 32 };

void random_bytes(void *bytes, size_t size);

/* `prefix`, then 24 random bytes in hexadecimal. The caller frees it. */
char *random_token(const char *prefix);

/* In [0, 1), for jitter and never for secrets. */
double random_fraction(void);

/* For hash tables whose keys come from outside: seeded anew by each process. */
guint hash_text(gconstpointer text);

/* HMAC-SHA256 of the parts, end to end. */
void mac_compute(struct span key, const struct span *parts, size_t count, uint8_t mac[MAC_SIZE]);

/* Compares in a time that does not depend on where the two differ. */
bool secrets_equal(struct span a, struct span b);

/* Takes either alphabet, with or without padding. Returns NULL for anything else. */
GBytes *base64_decode(const char *text);

/* AES-256-GCM under a random nonce. Opening returns NULL for a wrong key or altered bytes. */
GBytes *seal(const uint8_t key[KEY_SIZE], struct span plain);
GBytes *unseal(const uint8_t key[KEY_SIZE], struct span sealed);

/* Frees what the calling thread holds for computing MACs. */
void crypto_thread_end(void);
