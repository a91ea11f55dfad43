#include "delivery/signing.h"

#include <openssl/evp.h>
#include <string.h>

/* Big-endian. Its 36 bytes are 48 characters of base64, with no padding and no spare bits. */
struct __attribute__((packed)) packed_receipt {
    int64_t event;
    int64_t subscription;
    int32_t attempt;
    uint8_t mac[16];
};

static void append_base64(GString *out, const uint8_t *bytes, size_t size)
{
    uint8_t encoded[EVP_MAX_MD_SIZE * 2];
    g_string_append_len(out, (const char *)encoded, EVP_EncodeBlock(encoded, bytes, (int)size));
}

static void append_one(GString *out, const struct secret *secret, const struct span *parts,
                       size_t count)
{
    uint8_t signature[ED25519_SIGNATURE_SIZE];
    if (secret->pair) {
        ed25519_sign(secret->pair, parts, count, signature);
        append_base64(g_string_append(out, "v1a,"), signature, sizeof signature);
    } else {
        mac_compute(span_of_bytes(secret->key), parts, count, signature);
        append_base64(g_string_append(out, "v1,"), signature, MAC_SIZE);
    }
}

void signature_append(GString *out, const struct subscription *subscription, const char *id,
                      const char *timestamp, struct span body, int64_t now_ms)
{
    const struct span parts[] = {
        span_of_text(id), {".", 1}, span_of_text(timestamp), {".", 1}, body};
    append_one(out, &subscription->secret, parts, G_N_ELEMENTS(parts));

    const GArray *retired = subscription->retired_secrets;
    for (guint i = 0; retired && i < retired->len; i++) {
        const struct secret *secret = &g_array_index(retired, struct secret, i);
        if (secret->until_ms > now_ms)
            append_one(g_string_append_c(out, ' '), secret, parts, G_N_ELEMENTS(parts));
    }
}

char *hmac_header_value(const struct hmac_header *header, struct span body)
{
    const char *algorithm = hmac_algorithm_names[header->algorithm];
    uint8_t mac[EVP_MAX_MD_SIZE];
    size_t size = 0;
    if (!EVP_Q_mac(NULL, "HMAC", NULL, algorithm, NULL, header->secret, strlen(header->secret),
                   (const uint8_t *)body.data, body.size, mac, sizeof mac, &size))
        g_error("OpenSSL cannot compute an HMAC");

    g_autoptr(GString) signature = g_string_new(NULL);
    const char *digits = header->encoding == HMAC_HEX ? "0123456789abcdef" : "0123456789ABCDEF";
    if (header->encoding == HMAC_BASE64)
        append_base64(signature, mac, size);
    else
        for (size_t i = 0; i < size; i++)
            g_string_append_len(signature, (char[]){digits[mac[i] / 16], digits[mac[i] % 16]}, 2);
    if (!header->value)
        return g_strconcat(algorithm, "=", signature->str, NULL);
    GString *value = g_string_new(header->value);
    g_string_replace(value, SIGNATURE_PLACEHOLDER, signature->str, 0);
    return g_string_free(value, FALSE);
}

const char *receipt_format(struct receipt receipt, const uint8_t key[KEY_SIZE],
                           char text[RECEIPT_TEXT_SIZE])
{
    struct packed_receipt packed = {GINT64_TO_BE(receipt.event), GINT64_TO_BE(receipt.subscription),
                                    .attempt = GINT32_TO_BE(receipt.attempt)};
    struct span signed_part = {(const char *)&packed, offsetof(struct packed_receipt, mac)};
    uint8_t mac[MAC_SIZE];
    mac_compute((struct span){(const char *)key, KEY_SIZE}, &signed_part, 1, mac);
    memcpy(packed.mac, mac, sizeof packed.mac);

    EVP_EncodeBlock((uint8_t *)text, (const uint8_t *)&packed, sizeof packed);
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

bool receipt_parse(const char *text, const uint8_t key[KEY_SIZE], struct receipt *receipt)
{
    struct packed_receipt packed;
    g_autoptr(GBytes) bytes = base64_decode(text);
    if (span_of_bytes(bytes).size != sizeof packed)
        return false;
    memcpy(&packed, span_of_bytes(bytes).data, sizeof packed);
    *receipt = (struct receipt){GINT64_FROM_BE(packed.event), GINT64_FROM_BE(packed.subscription),
                                GINT32_FROM_BE(packed.attempt)};

    char expected[RECEIPT_TEXT_SIZE];
    return secrets_equal(span_of_text(text), span_of_text(receipt_format(*receipt, key, expected)));
}
