/*
 * Names to addresses, without blocking, and only those that deliveries may go to. Belongs to one
 * loop. An answer is kept for its TTL, but at least one second and at most thirty.
 */
#pragma once

#include "core/loop.h"

struct resolution {
    const char *error;     /* NULL if there are addresses */
    const char *addresses; /* separated by commas, IPv6 in brackets */
    uint64_t digest;       /* the same for the same set of addresses, in any order */
};

/* Embedded in whatever waits for a name. */
struct lookup {
    void (*done)(struct lookup *lookup, const struct resolution *resolution);
    GQueue *queue;
    GList link;
};

struct resolver;

/* `servers` is "address:port,…", or NULL for the system's. Returns NULL if it is malformed. */
struct resolver *resolver_new(struct loop *loop, const GArray *allowed_networks,
                              const char *servers);

/* No lookup may be waiting. */
void resolver_free(struct resolver *resolver);

/* `done` may be called before this returns. The resolution is valid only during that call. */
void resolver_find(struct resolver *resolver, const char *host, struct lookup *lookup);
void lookup_cancel(struct lookup *lookup);
