#include "core/ed25519.h"

#include <openssl/evp.h>

struct ed25519 {
    EVP_PKEY *pair;
};

struct ed25519 *ed25519_new(const uint8_t seed[ED25519_KEY_SIZE],
                            uint8_t public_key[ED25519_KEY_SIZE])
{
    struct ed25519 *key = g_new(struct ed25519, 1);
    size_t size = ED25519_KEY_SIZE;
    key->pair = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, size);
    if (!key->pair || !EVP_PKEY_get_raw_public_key(key->pair, public_key, &size))
        g_error("OpenSSL cannot make an Ed25519 key");
    return key;
}

void ed25519_free(struct ed25519 *key)
{
    EVP_PKEY_free(key->pair);
    g_free(key);
}

void ed25519_sign(const struct ed25519 *key, const struct span *parts, size_t count,
                  uint8_t signature[ED25519_SIGNATURE_SIZE])
{
    /* The algorithm reads its message twice, so OpenSSL wants it in one piece. */
    g_autoptr(GString) message = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_len(message, parts[i].data, (gssize)parts[i].size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t size = ED25519_SIGNATURE_SIZE;
    if (!context || !EVP_DigestSignInit(context, NULL, NULL, NULL, key->pair) ||
        !EVP_DigestSign(context, signature, &size, (const uint8_t *)message->str, message->len))
        g_error("OpenSSL cannot sign");
    EVP_MD_CTX_free(context);
}
