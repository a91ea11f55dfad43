/*
 * One request to Svix's API on its way through the store. A recipe says what it takes; its
 * arguments are read, and the things that its path names are found, before the recipe runs.
 */
#pragma once

#include "delivery/operation.h"
#include "http/server.h"
#include "subscriptions/tenant.h"

enum { ASK_NAMES_MAX = 3 };

/* What a segment of the path must name. One that may be absent is left to the recipe. */
enum part {
    PART_NONE,
    PART_APPLICATION,
    PART_PUBLISHER, /* an application, or a tenant that has events but no record */
    PART_ENDPOINT,
    PART_MESSAGE,
};

enum order { ORDER_USUAL, ORDER_ASCENDING, ORDER_DESCENDING };

/* Every parameter that some query has. Choices count from 1, and are 0 when not given. */
struct ask_query {
    int64_t limit;
    char *iterator;
    enum order order;
    int64_t after_ms, before_ms;
    char *channel, *tag, *event_types, *endpoint;
    int status, status_class;
    bool with_content, with_message, expanded_statuses;
    bool get_if_exists, include_archived, expunge;
    bool needs_endpoint, needs_enabled_endpoint;
};

#define QUERY_AT(member) offsetof(struct ask_query, member)

struct ask;

struct recipe {
    struct operation_kind kind; /* from ASK_ON */
    void (*run)(struct ask *ask);
    enum part path[ASK_NAMES_MAX];
    struct takes takes; /* its body is from ASK_BODY, or NULL if any body is ignored */
    size_t input_size;
    bool partial;              /* a PATCH, so nothing is required */
    bool tests;                /* it publishes a test event, which `message` starts as */
    const char *remembered_as; /* if set, a repeat under an idempotency key gets the first answer */
};

struct ask {
    struct operation operation;
    const struct recipe *recipe;
    char *names[ASK_NAMES_MAX];
    struct ask_query query;
    json_t *document;
    void *input;                   /* the document, as the recipe's `body` has read it */
    char *reply_key, *fingerprint; /* see replies.h; NULL without an idempotency key */

    /* Set on the worker's thread. */
    struct store *store;
    struct problem *problem;
    struct tenant application;
    struct subscription *endpoint;
    struct event *message; /* without its payload */
};

#define ASK_ON(place, ...)                                                                         \
    {                                                                                              \
        sizeof(struct ask), place, ask_run, .clear = ask_clear, __VA_ARGS__                        \
    }
#define ASK_BODY(fields, type) .takes.body = (fields), .input_size = sizeof(type)

/* Defines a route's handler from the members of its recipe. */
#define ASK_HANDLER(name, ...)                                                                     \
    static const struct recipe name##_recipe = {__VA_ARGS__};                                      \
    static void name(struct request *request, void *engine)                                        \
    {                                                                                              \
        ask_submit(request, engine, &name##_recipe);                                               \
    }

/* Gives a route such a handler. */
#define ASKS(name) .handle = (name), .takes = &name##_recipe.takes

void ask_submit(struct request *request, struct engine *engine, const struct recipe *recipe);
void ask_run(struct operation *operation);
void ask_clear(struct operation *operation);

/* A segment of the path as text that the store can be asked for. The caller frees it. */
char *ask_name_in(const struct request *request, size_t segment);

/* Sets the status, and returns the body to write into. */
GString *ask_answer(struct ask *ask, int status);

/* Sets a 404 for "this application" or the like, and returns false. */
bool ask_refuse_missing(struct problem *problem, const char *what);

/* These find a thing by its id or by its user's name for it, and keep it. They set no problem. */
bool ask_find_application(struct ask *ask, const char *name);
bool ask_find_endpoint(struct ask *ask, const char *name);

/* A new reference to the subscription, if it still exists and is the application's own. */
struct subscription *ask_own_endpoint(const struct ask *ask, int64_t id);
