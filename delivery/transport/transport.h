/*
 * Sending requests to subscribers, on threads of its own. Its functions are called, and its
 * handler runs, on the main thread. A transfer is the transport's from the moment it is sent until
 * it is handed back. Nothing waits here but for the processor.
 */
#pragma once

#include "core/answer.h"
#include "core/loop.h"
#include "subscriptions/subscription.h"

struct transport_options {
    const GArray *allowed_networks;
    const char *ca_file;     /* trusted besides the system's authorities, or NULL */
    const char *proxy;       /* or NULL */
    const char *dns_servers; /* in place of the system's, or NULL */
    int threads;
    int kept_connections;
};

struct transfer {
    /* The request */
    struct subscription *subscription;
    struct event *event;
    struct errand *errand; /* in place of an event; see errand.h */
    int attempt;
    int collapsed;
    bool express; /* its lane is busy and answering, and worth connections on every thread */
    char *completion_url;            /* or NULL */
    char *poll_url;                  /* if set, it is asked for news and the event is not sent */
    const atomic_bool *halted;       /* if true when the request is about to go, it does not */
    const _Atomic int64_t *lease_ms; /* nor once the steady clock has passed this, if given */

    /* The transport's own */
    unsigned courier;
    int64_t started_steady_ms;
    char *bearer; /* the OAuth token that it goes with, a GRefString; or NULL */
    bool resent;  /* after a 401, with another token */

    /* What came of it */
    bool withdrawn;  /* halted, or cut short by shutdown: not an attempt */
    bool unsendable; /* its body could not be rendered, which says nothing of the subscriber */
    bool strained;   /* its thread has no time to spare */
    int64_t started_ms;
    int64_t duration_ms;
    int status;  /* 0 unless a whole response head came */
    char *error; /* set if there is no status */
    bool timed_out;
    int64_t retry_after_ms; /* 0 unless the response asked for a usable wait */
    char *location;
    GString *body; /* its first bytes, or NULL */
    bool cut;

    GList link;
};

typedef void transfer_handler(void *context, struct transfer *transfer);

struct transport;

/* The options must outlive the transport. Returns NULL with a problem. */
struct transport *transport_start(struct loop *loop, const struct transport_options *options,
                                  transfer_handler *finished, void *context,
                                  struct problem *problem);

void transport_send(struct transport *transport, struct transfer *transfer);

/* Hands back every transfer, as withdrawn if it has not ended, and frees the transport. */
void transport_stop(struct transport *transport);

/* Frees what the transfer points to. */
void transfer_clear(struct transfer *transfer);

/* Forgets the response and the token, so that the request can be made again. */
void transfer_rewind(struct transfer *transfer);

/* `added`, then the authorities in `file`, or the system's if that is NULL. The caller frees it. */
char *authorities_join(const char *added, const char *file);
