/*
 * libcurl's connection pools, driven from a loop and belonging to its thread. There are several
 * because libcurl scans a pool's connections and names for every transfer.
 */
#pragma once

#include "core/loop.h"

#include <curl/curl.h>

struct pools;

/* Called once the handle has left its pool. */
typedef void handle_finished(CURL *handle, CURLcode code);

/* With `guarded`, no socket is opened to an address that `allowed_networks` does not allow. */
struct pools *pools_new(struct loop *loop, int kept_connections, bool guarded,
                        const GArray *allowed_networks, handle_finished *finished);

/* No handle may be in a pool. */
void pools_free(struct pools *pools);

/* Readies a new handle for use in any of the pools. */
void pools_adopt(struct pools *pools, CURL *handle);

/* Handles with the same affinity share their connections. */
struct affinity {
    unsigned group; /* odd and even ones never do */
    /* If not 0, it has a private pool: libcurl reuses a connection without comparing client keys.
     */
    int64_t identity;
};

void pools_add(struct pools *pools, struct affinity affinity, CURL *handle);
void pools_remove(struct pools *pools, struct affinity affinity, CURL *handle);
