/* What "postern listen" does with each request, whether a port or a queue brings it. */
#pragma once

#include "app/listen/signature.h"
#include "app/remote/remote.h"
#include "http/bin.h"

struct listen_flags {
    struct remote_flags remote;
    char *forward, *secret;
    char *types, *tenant, *filter, *format;
    int64_t port, status, count, tolerance_ms;
};

struct listener {
    const struct listen_flags *flags;
    struct problem *problem;
    struct signing_key *key; /* verifies at a port, if there is one; signs for a queue */
    int64_t left;            /* requests until it stops */
};

/* The handler and the end of a bin, with a listener as their context. */
void listener_take(void *context, const struct bin_request *request, struct answer *answer);
bool listener_is_done(void *context);

/* Makes a queue, takes from it until it is done, and deletes it. */
bool listener_drain_queue(struct listener *listener, const struct field *fields);

/* Sends the request on to `url`. If no answer comes, the status is 502 and the problem says why. */
void request_forward(const struct bin_request *request, const char *url, struct answer *answer);

enum { FORWARD_TIMEOUT_S = 30 };
