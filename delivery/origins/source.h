/* A source: the place at which one service's webhooks are received. See origin.h for threads. */
#pragma once

#include "delivery/origins/origin.h"
#include "delivery/origins/providers.h"

#define SOURCE_PATH "/in/"

struct source {
    struct origin origin;
    enum provider_id provider;
    char *secret;
    char *previous_secret; /* may be NULL */
    int64_t previous_until_ms;
    int64_t overlap_ms; /* from a request; never kept */
    int64_t tolerance_ms;
    char *type_prefix;
    struct scheme own; /* what it sets in place of its provider's */
};

extern const struct field source_fields[];
extern const struct origin_kind source_kind;

/* Main thread. The result is valid until the loop next turns. NULL if there is none. */
const struct source *source_named(const struct engine *engine, const char *name);

/* The scheme in force. Its text is borrowed from the source and the provider. */
struct scheme source_scheme(const struct source *source);

/* The key that one of its secrets stands for, or NULL if that is malformed. */
GBytes *source_key(const struct source *source, const char *secret);
