/* How each service signs and labels its webhooks. Constant data, for any thread. */
#pragma once

#include <stdbool.h>

enum provider_id {
    PROVIDER_NONE,
    PROVIDER_GITHUB,
    PROVIDER_STRIPE,
    PROVIDER_SLACK,
    PROVIDER_SHOPIFY,
    PROVIDER_STANDARD,
    PROVIDER_HMAC,
    PROVIDER_TOKEN,
};

enum algorithm { ALGORITHM_DEFAULT, ALGORITHM_SHA256, ALGORITHM_SHA1, ALGORITHM_SHA512 };

/* Any text may be NULL. The last four are recipes; see webhook.h. */
struct scheme {
    enum algorithm algorithm;
    char *signature_header;
    char *signature_prefix; /* marks the items of that header that are signatures */
    char *timestamp_header;
    char *timestamp_prefix; /* marks the item that is the timestamp */
    char *signed_content;
    char *id_from;
    char *type_from;
    char *key_from;
};

struct provider {
    struct scheme scheme;
    const char *other_signature_header; /* older names, read if the usual ones are absent */
    const char *other_timestamp_header;
    bool generic;       /* stands for many services, so types start with the source's name */
    bool base64_secret; /* the key is what the secret decodes to, after any "whsec_" */
    bool silent;        /* it would show the body of our answer to a person */
};

/* Both are indexed by provider_id. */
extern const char *const provider_names[];
extern const struct provider providers[];

extern const char *const algorithm_names[];
