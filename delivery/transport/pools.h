/*
 * Kept connections, with their names and TLS sessions. Belongs to a loop's thread.
 *
 * libcurl walks all of a pool's connections and names for every transfer. So a pool serves one host
 * and port, and only a few transfers at a time: more than that go to a further pool.
 *
 * A TLS handshake costs as much as fifty requests. So an https pool starts with one connection, and
 * the pools take turns at a limited rate to add more. Otherwise, once the processor fell behind,
 * every waiting transfer would dial and put it further behind.
 */
#pragma once

#include "delivery/transport/multi.h"
#include "subscriptions/target.h"

enum { POOL_TRANSFERS = 32 };

struct pools;

/* A transfer's claim on a connection. Zeroed at first, but for its callback. */
struct berth {
    void (*granted)(struct berth *berth);
    struct pool *pool;
    bool counted; /* among the pool's transfers, rather than waiting to be */
    CURL *handle;
    GList link;
};

/* The pools' handles run in `multi`, and about `kept_connections` stay open beside theirs. */
struct pools *pools_new(struct loop *loop, const struct multi *multi, int kept_connections);

/* Every berth must have been released. */
void pools_free(struct pools *pools);

/*
 * Returns true if the berth is free now; otherwise it is granted later. Different identities share
 * nothing, since libcurl reuses a connection without comparing client keys.
 */
bool berth_claim(struct pools *pools, struct berth *berth, const struct target *target,
                 int64_t identity);

/* Has the handle use the pool. It is then to be added to the multi. */
void berth_occupy(struct pools *pools, struct berth *berth, CURL *handle);

/* At any stage, and more than once; but a handle must first be removed from the multi. */
void berth_release(struct pools *pools, struct berth *berth);
