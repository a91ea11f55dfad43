/* What the files of the server share. */
#pragma once

#include "core/units.h"
#include "http/server.h"

#include <microhttpd.h>

enum {
    DRAIN_BYTES = 32 * MIB,   /* of a refused body, read only so that the refusal is heard */
    SURPLUS_CONNECTIONS = 64, /* accepted only to be told that there are too many */
    IDLE_MS = 75 * 1000,
};

/* Memory for the bodies of requests. */
struct allowance {
    size_t reserved;
    GQueue queued; /* requests that wait for some */
};

struct server {
    struct loop *loop;
    struct server_options options;
    struct MHD_Daemon *daemon;
    const struct actor *operator_actor;
    struct chore run;
    struct timer run_again;
    struct timer sweep;
    bool stopping;
    GQueue connections;
    int surplus; /* of those */
    size_t lingering;
    bool progressed; /* in this run of the daemon */
    size_t handled;  /* requests given to a handler and not yet over */
    /* Portals and callers with no token have their own, so that they cannot stall producers. */
    struct allowance allowances[2];
};

struct connection {
    int fd;
    struct MHD_Connection *encrypted; /* NULL without TLS */
    bool surplus;                     /* it came past the limit */
    int64_t deadline_ms;              /* for whatever we are waiting on the client for */
    bool in_request;
    struct request *request;       /* from its head to its end, or NULL */
    const struct allowance *holds; /* where its request has reserved memory, or NULL */
    int sweeps;                    /* that this request has been arriving for */
    GList link;
};

/* See stream.h. */
struct stream {
    const char *content_type;     /* NULL unless the answer is a stream */
    struct stream_source *source; /* NULL once it has ended */
    GString *piece;
    size_t sent; /* of the piece */
    bool suspended;
};

struct request {
    struct server *server;
    struct MHD_Connection *mhd;
    struct connection *connection;
    enum {
        REQUEST_RECEIVING,
        REQUEST_QUEUED, /* suspended until there is memory for its body */
        REQUEST_HANDLING,
        REQUEST_LINGERING, /* waits for its answer, but is not suspended yet */
        REQUEST_SUSPENDED,
        REQUEST_ANSWERED,
        REQUEST_ORPHANED, /* its connection is gone, and only the answer is left to come */
    } stage;
    bool handled;
    bool head_only;
    int lingers;
    const struct route *route;
    const struct dialect *dialect; /* or NULL */
    const struct actor *actor;
    bool held;
    char *segments[SEGMENTS_MAX];
    bool tokenless; /* the path has a route that needs no token */
    char *allow;    /* the methods that the path does have */

    GString *body;
    size_t body_max;
    size_t received;
    struct allowance *allowance; /* NULL if its body is too small to count */
    size_t reserved;
    int64_t queued_ms;
    GList link;

    struct answer answer;
    struct span own_page; /* if set, the body: a file of ours, with its own policy */
    GPtrArray *headers;   /* names and values in turn, or NULL */
    struct stream stream;
};

/* Finds the route and checks the head. If it is to be refused, sets the problem in its answer. */
void request_route(struct request *request, const char *method, const char *path);

/* The length that the head announces, or -1 for a chunked body. */
int64_t request_length(const struct request *request);
void request_set_too_large(struct request *request);

enum MHD_Result request_send_answer(struct request *request);

/* Suspending is allowed only within libmicrohttpd's calls for this request. */
void request_suspend(struct request *request);
void request_resume(struct request *request);

/* Gives the client the request timeout, from now, to take more of its answer. */
void request_expect_progress(struct request *request);

struct MHD_Response *stream_response(struct request *request);

/* Tells a source that has not ended that its client is gone. */
void stream_clear(struct stream *stream);

/* Writes a problem straight to the socket and shuts it, where libmicrohttpd cannot reply. */
void connection_refuse(struct connection *connection, const struct problem *problem);

/* Sends the answer that the request now has, or drops it if the client is gone. */
void server_answer(struct request *request);

/* guard.c */

/* Decides whether the caller may have the request's route, or hear that there is none. */
bool guard_admit(struct request *request, struct problem *problem);

/* Cuts off a held request whose token has lapsed. Called at each sweep, and before any sending. */
void guard_review(struct connection *connection);

/* connections.c */

struct connection *connection_of(struct MHD_Connection *mhd);
void connection_expect_within(struct connection *connection, int64_t wait_ms);
void connection_on_change(void *context, struct MHD_Connection *mhd, void **slot,
                          enum MHD_ConnectionNotificationCode code);
void *connection_on_request_line(void *context, const char *uri, struct MHD_Connection *mhd);
void connections_sweep(struct timer *timer);

/* bodies.c */

void body_expect(struct request *request);
enum MHD_Result body_receive(struct request *request, const char *data, size_t *size);

/* Gives back what was reserved beyond so many bytes. */
void body_shrink(struct request *request, size_t bytes);

/* Refuses the requests that have waited for memory since before this time. */
void bodies_shed(struct server *server, int64_t queued_before_ms);
