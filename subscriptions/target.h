/* A subscription's URL, taken apart by the same parser that will dial it. For any thread. */
#pragma once

#include "core/fields.h"
#include "subscriptions/network.h"

enum { URL_MAX = 4096 };

struct target {
    char *written;       /* as the user gave it; NULL if there is no URL */
    char *shown;         /* with any password masked */
    char *concealed;     /* with everything after the host and port masked */
    bool hidden;         /* the whole URL is a secret; this outlasts a change of it */
    char *url;           /* to dial: no credentials, and an ASCII host */
    char *authorization; /* the header line for the credentials, or NULL */
    char *host;
    int port;
    bool literal; /* the host is `address` rather than a name */
    struct address address;
};

/* The field type of a struct target. */
extern const struct field_custom target_field;

/* Resolves `location` against the target. NULL unless it has the same scheme, host and port. */
char *target_resolve_same_origin(const struct target *target, const char *location);
