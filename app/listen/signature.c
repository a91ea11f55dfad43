#include "app/listen/signature.h"

#include "app/command.h"
#include "delivery/signing.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <string.h>

#define PUBLIC_SCHEME "v1a,"

/* It has one or the other. */
struct signing_key {
    struct subscription *holder; /* of a secret */
    EVP_PKEY *public_key;
};

static bool parse_public(struct signing_key *key, const char *encoded)
{
    g_autoptr(GBytes) bytes = base64_decode(encoded);
    struct span raw = span_of_bytes(bytes);
    if (raw.size)
        key->public_key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL,
                                                      (const uint8_t *)raw.data, raw.size);
    return key->public_key != NULL;
}

static bool parse_secret(struct signing_key *key, const char *text)
{
    struct problem ignored;
    json_auto_t *value = json_string_nocheck(text);
    key->holder = subscription_new();
    return secret_field.parse(&key->holder->secret, value, "secret", &ignored);
}

struct signing_key *signing_key_parse(const char *text, struct problem *problem)
{
    g_autoptr(signing_key_t) key = g_new0(struct signing_key, 1);
    if (g_str_has_prefix(text, PUBLIC_KEY_PREFIX)
            ? parse_public(key, text + strlen(PUBLIC_KEY_PREFIX))
            : parse_secret(key, text))
        return g_steal_pointer(&key);
    problem_set(problem, 422, NULL,
                "--secret must be whsec_ or whpk_ and then a key in base64, as \"postern "
                "subscriptions secret\" prints it.");
    return NULL;
}

void signing_key_free(struct signing_key *key)
{
    subscription_unref(key->holder);
    EVP_PKEY_free(key->public_key);
    g_free(key);
}

char *signing_key_sign(const struct signing_key *key, const struct signed_message *message)
{
    GString *signature = g_string_new(NULL);
    signature_append(signature, key->holder, message->id, message->timestamp, message->body, 0);
    return g_string_free(signature, FALSE);
}

static bool fits_public(EVP_PKEY *key, const struct signed_message *message, const char *given)
{
    g_autoptr(GBytes) bytes = g_str_has_prefix(given, PUBLIC_SCHEME)
                                  ? base64_decode(given + strlen(PUBLIC_SCHEME))
                                  : NULL;
    if (!bytes)
        return false;
    struct span signature = span_of_bytes(bytes);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s.%s.", message->id, message->timestamp);
    g_string_append_len(text, message->body.data, (gssize)message->body.size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool fits = EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
                EVP_DigestVerify(context, (const uint8_t *)signature.data, signature.size,
                                 (const uint8_t *)text->str, text->len) == 1;
    EVP_MD_CTX_free(context);
    return fits;
}

static bool is_signed(const struct signing_key *key, const struct signed_message *message)
{
    g_autofree char *expected = key->holder ? signing_key_sign(key, message) : NULL;
    g_auto(GStrv) signatures = g_strsplit(message->signatures, " ", 16);
    for (char **given = signatures; *given; given++)
        if (expected ? secrets_equal(span_of_text(expected), span_of_text(*given))
                     : fits_public(key->public_key, message, *given))
            return true;
    return false;
}

/* An editor, or echo, adds one when the body is saved. */
static bool is_signed_without_line_break(const struct signing_key *key,
                                         struct signed_message message)
{
    size_t size = message.body.size;
    for (const char *ending = "\n\r"; *ending; ending++)
        if (message.body.size && message.body.data[message.body.size - 1] == *ending)
            message.body.size--;
    return message.body.size < size && is_signed(key, &message);
}

bool signing_key_verify(const struct signing_key *key, const struct signed_message *message,
                        int64_t tolerance_ms, struct problem *problem)
{
    guint64 sent_s = 0;
    if (!message->id || !message->timestamp || !message->signatures)
        return problem_set(problem, STATUS_NEGATIVE, NULL,
                           "It lacks webhook-id, webhook-timestamp or webhook-signature.");
    if (!g_ascii_string_to_unsigned(message->timestamp, 10, 0, UINT32_MAX * UINT64_C(16), &sent_s,
                                    NULL))
        return problem_set(problem, STATUS_NEGATIVE, NULL,
                           "The timestamp is not in seconds since 1970.");
    if (!is_signed(key, message))
        return problem_set(problem, STATUS_NEGATIVE, NULL, "%s",
                           is_signed_without_line_break(key, *message)
                               ? "No signature fits, but one would without the body's last line "
                                 "break."
                               : "No signature fits this secret, id, timestamp and body.");
    int64_t off_s = ABS(clock_wall_ms() / SECOND_MS - (int64_t)sent_s);
    return !tolerance_ms || off_s * SECOND_MS <= tolerance_ms ||
           problem_set(problem, STATUS_NEGATIVE, NULL,
                       "The signature fits, but its time is %" PRId64
                       "s from now; see --tolerance.",
                       off_s);
}
