/* Standard Webhooks signatures, and the receipts in completion URLs. For any thread. */
#pragma once

#include "core/crypto.h"
#include "subscriptions/subscription.h"

#define COMPLETION_PATH "/v1/completions/"

/* Appends "v1,…" or "v1a,…" for the current secret and for each retired one that still signs. */
void signature_append(GString *out, const struct subscription *subscription, const char *id,
                      const char *timestamp, struct span body, int64_t now_ms);

/* The caller frees it. */
char *hmac_header_value(const struct hmac_header *header, struct span body);

/* Names one attempt at one delivery. Signed, it is the right to report on that attempt. */
struct receipt {
    int64_t event;
    int64_t subscription;
    int attempt;
};

enum { RECEIPT_TEXT_SIZE = 49 };

const char *receipt_format(struct receipt receipt, const uint8_t key[KEY_SIZE],
                           char text[RECEIPT_TEXT_SIZE]);
bool receipt_parse(const char *text, const uint8_t key[KEY_SIZE], struct receipt *receipt);
