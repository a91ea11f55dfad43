/*
 * The HTTP server. It runs on one loop and belongs to that thread. A handler is called once the
 * whole request has come and its token has been checked.
 */
#pragma once

#include "http/request.h"
#include "http/tls.h"

#include "core/loop.h"

enum body_kind {
    BODY_DOCUMENT, /* up to 64 KiB */
    BODY_PAYLOAD,  /* up to the server's `payload_max` */
    BODY_BATCH,    /* up to 8 MiB, or two payloads if that is more */
};

/* The scope that a route takes. A token that may manage may do the rest too. */
enum need { NEED_MANAGE, NEED_READ, NEED_PUBLISH, NEED_TOKEN };

/* Each includes those before it. A route that is open to tenants must confine them itself. */
enum open_to { TO_OPERATOR, TO_TENANT, TO_PORTAL };

enum { SEGMENTS_MAX = 4 };

/* The tables that a handler reads its query and its body with, for the API's description. */
struct takes {
    const struct field *query, *body;
};

#define TAKES(...) .takes = (&(const struct takes){__VA_ARGS__})

/* A table ends with an entry that has no method. One that says nothing is the operator's alone. */
struct route {
    const char *method;
    const char *path; /* "{}" stands for one segment, up to SEGMENTS_MAX times */
    void (*handle)(struct request *request, void *context);
    enum body_kind body;
    /* If set, this decides from the head who may call, in place of the token. */
    bool (*authorize)(const struct request *request, void *context, struct problem *problem);
    enum need need;
    enum open_to open_to;
    const struct takes *takes; /* may be NULL */
};

/* How every refusal under a prefix of paths is written, in place of RFC 9457. */
struct dialect {
    const char *prefix;
    void (*write)(GString *out, struct problem *problem); /* as JSON; it may change the status */
};

struct server_options {
    int listener;      /* the server takes it */
    const char *token; /* the operator's */
    int connections_max;
    int64_t payload_max;
    int64_t request_timeout_ms;
    const struct route *const *tables; /* ends with NULL */
    void *context;                     /* for the handlers */
    /* The rest are optional. This one lends the actor that any other token stands for, or NULL. */
    const struct actor *(*identify)(void *context, struct span token);
    const struct dialect *const *dialects; /* ends with NULL */
    const struct tls *tls;
    /* While this fails, so does every request but those that anyone may make. */
    bool (*is_open)(void *context, struct problem *problem);
    const char *embedders; /* origins that may frame the pages that allow it, with commas */
};

struct server;

/* Listens on "host:port". Returns the socket, and its address as a URL to free; or -1. */
int server_listen(const char *address, char **url, struct problem *problem);

/* What `options` points to must outlive the server. */
struct server *server_start(struct loop *loop, const struct server_options *options);

/* Takes no more connections, and refuses further requests. */
void server_wind_down(struct server *server);

/* Whether every request given to a handler has been answered, and the answer sent. */
bool server_is_idle(const struct server *server);

/* Every request given to a handler must have been answered. */
void server_stop(struct server *server);
