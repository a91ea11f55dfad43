/* What a subscription shows its subscriber besides the standard signature. Any thread. */
#pragma once

#include "subscriptions/target.h"

#define SIGNATURE_PLACEHOLDER "{{signature}}"

enum hmac_algorithm { HMAC_SHA256, HMAC_SHA1, HMAC_SHA512 };
enum hmac_encoding { HMAC_HEX, HMAC_UPPER_HEX, HMAC_BASE64 };
enum client_authentication { CLIENT_BASIC, CLIENT_POST };

extern const char *const hmac_algorithm_names[];

/* A header with an HMAC of the body alone. In use if it has a name. */
struct hmac_header {
    char *name;
    char *secret;
    enum hmac_algorithm algorithm;
    enum hmac_encoding encoding;
    char *value; /* NULL for the algorithm's name, "=" and the signature */
};

/* OAuth 2's grant of client credentials. In use if it has a client_id. */
struct oauth {
    struct target token_url;
    char *client_id;
    char *client_secret;
    char *scope, *audience, *resource; /* each may be NULL */
    enum client_authentication authentication;
};

/* In PEM form. Each may be NULL, but the first two come together. */
struct tls_identity {
    char *certificate;
    char *key;
    char *authorities;
};

/* The members of these, with offsets in a struct subscription. */
extern const struct field hmac_header_fields[];
extern const struct field oauth_fields[];
extern const struct field tls_fields[];

struct subscription;

/* Refuses credentials that are incomplete, malformed or at odds with other settings. */
bool credentials_check(const struct subscription *subscription, struct problem *problem);

/* Whether a user's document for a subscription spells out the client's secret. */
bool credentials_give_client_secret(const json_t *document);
