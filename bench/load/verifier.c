#include "verifier.h"

#include "fatal.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <time.h>

#define SECRET_PREFIX "whsec_"
#define VERSION_PREFIX "v1,"

enum { TOLERANCE_SECONDS = 300, SIGNATURE_BYTES = 64 };

struct verifier {
    EVP_MAC_CTX *hmac;
};

struct verifier *verifier_new(const char *secret)
{
    if (!g_str_has_prefix(secret, SECRET_PREFIX))
        fatal("--secret must start with " SECRET_PREFIX);

    char digest[] = "SHA256";
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end(),
    };
    size_t key_size = 0;
    unsigned char *key = g_base64_decode(secret + strlen(SECRET_PREFIX), &key_size);
    EVP_MAC *algorithm = EVP_MAC_fetch(NULL, "HMAC", NULL);
    struct verifier *verifier = g_new(struct verifier, 1);

    verifier->hmac = algorithm ? EVP_MAC_CTX_new(algorithm) : NULL;
    if (!key_size || !verifier->hmac || !EVP_MAC_init(verifier->hmac, key, key_size, parameters))
        fatal("cannot set up HMAC-SHA256 with this secret");
    EVP_MAC_free(algorithm);
    g_free(key);
    return verifier;
}

void verifier_free(struct verifier *verifier)
{
    EVP_MAC_CTX_free(verifier->hmac);
    g_free(verifier);
}

static void compute_mac(EVP_MAC_CTX *hmac, const struct message *request, unsigned char *mac)
{
    const struct span parts[] = {
        request->webhook_id, span_of("."), request->webhook_timestamp, span_of("."), request->body,
    };
    /* With no key given, the context starts over with the one it has. */
    bool done = EVP_MAC_init(hmac, NULL, 0, NULL);

    for (size_t i = 0; done && i < G_N_ELEMENTS(parts); i++)
        done = EVP_MAC_update(hmac, (const unsigned char *)parts[i].data, parts[i].size);
    if (!done || !EVP_MAC_final(hmac, mac, NULL, SHA256_DIGEST_LENGTH))
        fatal("cannot compute an HMAC");
}

static bool lists_word(struct span list, struct span wanted)
{
    for (;;) {
        struct span word = span_cut(&list, " ");
        struct span candidate = word.data ? word : list;

        if (candidate.size == wanted.size && span_starts_with(candidate, wanted))
            return true;
        if (!word.data)
            return false;
    }
}

bool verifier_accepts(struct verifier *verifier, const struct message *request)
{
    int64_t age_seconds = time(NULL) - span_number(request->webhook_timestamp);
    unsigned char mac[SHA256_DIGEST_LENGTH];
    char expected[SIGNATURE_BYTES] = VERSION_PREFIX;

    if (request->webhook_id.size == 0 || ABS(age_seconds) > TOLERANCE_SECONDS)
        return false;
    compute_mac(verifier->hmac, request, mac);
    EVP_EncodeBlock((unsigned char *)expected + strlen(VERSION_PREFIX), mac, sizeof mac);
    return lists_word(request->webhook_signature, span_of(expected));
}
