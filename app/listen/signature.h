/* Standard Webhooks signatures, from a receiver's side. */
#pragma once

#include "core/answer.h"
#include "core/span.h"

#define PUBLIC_KEY_PREFIX "whpk_"

/* The three headers, any of which may be NULL, and the body. */
struct signed_message {
    const char *id, *timestamp, *signatures;
    struct span body;
};

/* clang-format off */
#define TOLERANCE_FLAG(at)                                                                         \
    {"tolerance", FIELD_DURATION, (at), "5m", .max = 36500 * DAY_MS, .flags = FIELD_HIDDEN,        \
     .about = "How far a signature's time may be from now, or 0 for any"}
/* clang-format on */

struct signing_key;

/* From "whsec_…", "whsk_…", or the public "whpk_…". NULL with a problem. */
struct signing_key *signing_key_parse(const char *text, struct problem *problem);
void signing_key_free(struct signing_key *key);

typedef struct signing_key signing_key_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(signing_key_t, signing_key_free)

/* The value of webhook-signature, to be freed. The key must not be a public one. */
char *signing_key_sign(const struct signing_key *key, const struct signed_message *message);

/* The problem says why not. With a tolerance of zero, any time will do. */
bool signing_key_verify(const struct signing_key *key, const struct signed_message *message,
                        int64_t tolerance_ms, struct problem *problem);
