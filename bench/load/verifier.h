/* Verifies Standard Webhooks signatures as a subscriber would. */
#pragma once

#include "message.h"

struct verifier;

/* Exits unless the secret is `whsec_` and base64. */
struct verifier *verifier_new(const char *secret);
void verifier_free(struct verifier *verifier);

/* Whether the timestamp is recent and one of the request's signatures is right. */
bool verifier_accepts(struct verifier *verifier, const struct message *request);
