#include "core/crypto.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { NONCE_SIZE = 12, TAG_SIZE = 16, KEPT_KEY_SIZE = 128 };

static _Thread_local struct {
    EVP_MAC_CTX *context;
    char key[KEPT_KEY_SIZE];
    size_t key_size;
} hmac;

static uint64_t hash_seed;

static void require(bool success)
{
    if (!success)
        g_error("OpenSSL failed");
}

void random_bytes(void *bytes, size_t size)
{
    require(RAND_bytes(bytes, (int)size) == 1);
}

char *random_token(const char *prefix)
{
    uint8_t bytes[24];
    random_bytes(bytes, sizeof bytes);
    GString *token = g_string_new(prefix);
    for (size_t i = 0; i < sizeof bytes; i++)
        g_string_append_printf(token, "%02x", bytes[i]);
    return g_string_free(token, FALSE);
}

double random_fraction(void)
{
    static _Thread_local unsigned short state[3];
    if (!(state[0] | state[1] | state[2]))
        random_bytes(state, sizeof state);
    return erand48(state);
}

static void choose_hash_seed(void)
{
    random_bytes(&hash_seed, sizeof hash_seed);
}

guint hash_text(gconstpointer text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_hash_seed);
    return (guint)XXH3_64bits_withSeed(text, strlen(text), hash_seed);
}

static void mac_begin(struct span key)
{
    if (!hmac.context) {
        EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);
        hmac.context = EVP_MAC_CTX_new(algorithm);
        EVP_MAC_free(algorithm);
        OSSL_PARAM digest[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 6),
                               OSSL_PARAM_END};
        require(hmac.context && EVP_MAC_CTX_set_params(hmac.context, digest));
    }
    /* Without a key OpenSSL reuses the last one, which saves hashing it twice. */
    if (secrets_equal(key, (struct span){hmac.key, hmac.key_size})) {
        require(EVP_MAC_init(hmac.context, NULL, 0, NULL));
        return;
    }
    require(EVP_MAC_init(hmac.context, (const uint8_t *)key.data, key.size, NULL));
    hmac.key_size = key.size <= sizeof hmac.key ? key.size : 0;
    memcpy(hmac.key, key.data, hmac.key_size);
}

void mac_compute(struct span key, const struct span *parts, size_t count, uint8_t mac[MAC_SIZE])
{
    g_assert(key.size > 0);
    mac_begin(key);
    for (size_t i = 0; i < count; i++)
        require(EVP_MAC_update(hmac.context, (const uint8_t *)parts[i].data, parts[i].size));
    size_t size = 0;
    require(EVP_MAC_final(hmac.context, mac, &size, MAC_SIZE));
}

void crypto_thread_end(void)
{
    EVP_MAC_CTX_free(hmac.context);
    OPENSSL_cleanse(&hmac, sizeof hmac);
}

bool secrets_equal(struct span a, struct span b)
{
    return a.size == b.size && CRYPTO_memcmp(a.data, b.data, a.size) == 0;
}

GBytes *base64_decode(const char *text)
{
    /* GLib skips what it does not know, and drops an unpadded tail. */
    size_t length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/-_");
    if (text[length + strspn(text + length, "=")] != '\0' || length % 4 == 1)
        return NULL;
    g_autofree char *padded = g_strconcat(text, "===", NULL);
    padded[(length + 3) / 4 * 4] = '\0';
    g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/');

    size_t size = 0;
    guchar *bytes = g_base64_decode(padded, &size);
    return g_bytes_new_take(bytes, size);
}

static bool run_cipher(bool encrypt, const uint8_t *key, const uint8_t *nonce, uint8_t *tag,
                       struct span in, uint8_t *out)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    int size = 0;
    require(context && EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, key, nonce, encrypt) &&
            EVP_CipherUpdate(context, out, &size, (const uint8_t *)in.data, (int)in.size));
    bool success = (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag)) &&
                   EVP_CipherFinal_ex(context, out + size, &size) &&
                   (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag));
    EVP_CIPHER_CTX_free(context);
    return success;
}

GBytes *seal(const uint8_t key[KEY_SIZE], struct span plain)
{
    size_t size = NONCE_SIZE + TAG_SIZE + plain.size;
    uint8_t *sealed = g_malloc(size);
    random_bytes(sealed, NONCE_SIZE);
    require(
        run_cipher(true, key, sealed, sealed + NONCE_SIZE, plain, sealed + NONCE_SIZE + TAG_SIZE));
    return g_bytes_new_take(sealed, size);
}

GBytes *unseal(const uint8_t key[KEY_SIZE], struct span sealed)
{
    uint8_t head[NONCE_SIZE + TAG_SIZE];
    if (sealed.size <= sizeof head)
        return NULL;
    memcpy(head, sealed.data, sizeof head);

    struct span body = {sealed.data + sizeof head, sealed.size - sizeof head};
    g_autofree uint8_t *plain = g_malloc(body.size);
    if (!run_cipher(false, key, head, head + NONCE_SIZE, body, plain))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&plain), body.size);
}
