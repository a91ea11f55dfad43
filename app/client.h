/* Calling a gateway's API from a command, over one kept connection. For one thread at a time. */
#pragma once

#include "app/command.h"
#include "core/span.h"

#include <limits.h>

/* Where the gateway is. A command's flags hold one, described by CLIENT_FLAGS at its offset. */
struct client_options {
    char *url;
    char *data;
    char *ca_file;
};

/* clang-format off */
#define CLIENT_FLAGS(at)                                                                           \
    {"url", FIELD_TEXT, (at) + offsetof(struct client_options, url), .max = 1024,                  \
     .flags = FIELD_HIDDEN, .check = client_url_check,                                             \
     .about = "The gateway; its token comes from POSTERN_TOKEN"},                                  \
    {"data", FIELD_TEXT, (at) + offsetof(struct client_options, data), .max = PATH_MAX,            \
     .flags = FIELD_HIDDEN, .about = "Or the data folder of a gateway on this machine"},           \
    {"ca-file", FIELD_TEXT, (at) + offsetof(struct client_options, ca_file), .max = PATH_MAX,      \
     .flags = FIELD_HIDDEN, .about = "PEM authorities to trust for an https gateway"}
/* clang-format on */

/* What is wrong with a gateway's address, or NULL. */
const char *client_url_check(const char *text);

struct client;

struct client *client_new(const char *url, const char *token);

/* Finds the gateway and its token, without calling it. NULL with a problem. */
struct client *client_open(const struct client_options *options, struct problem *problem);

const char *client_url(const struct client *client);
const char *client_token(const struct client *client);

void client_free(struct client *client);

typedef struct client client_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(client_t, client_free)

struct client_call {
    const char *path;       /* with its query */
    const char *method;     /* NULL for GET, or for POST if there is a body */
    const char *media_type; /* of the body, and asked for in return; NULL for JSON */
    struct span body;
    const char *header; /* one more, as "Name: value"; or NULL */
    /*
     * Set it only if the call is safe to repeat. A 429, or a 503 with Retry-After, is then waited
     * out however long it lasts, and an outage for this long, if the gateway has ever answered.
     * With NEVER it need not have.
     */
    int64_t patience_ms;
    int64_t wait_ms;        /* how long the gateway is asked to hold its answer */
    bool despite_interrupt; /* for tidying up; it gets a few seconds */
};

/*
 * True for a 2xx, whose body `answer` shows until the next call. Otherwise the problem has the
 * gateway's status, detail and line; or STATUS_NO_ANSWER if none came in the gateway's form.
 */
bool client_send(struct client *client, const struct client_call *call, struct span *answer,
                 struct problem *problem);

/* A header of the last answer, valid until the next use of the client; or NULL. */
const char *client_header(struct client *client, const char *name);

/* From now on the first SIGINT or SIGTERM only fails the current call and all later ones. */
void client_catch_interrupts(void);
bool client_is_interrupted(void);
