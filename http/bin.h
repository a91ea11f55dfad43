/*
 * A server for one developer's eyes: it takes any request, with no routes and no token, and hands
 * over one at a time on the calling thread.
 */
#pragma once

#include "core/answer.h"
#include "core/span.h"

#define BIN_BODY_MAX (32 << 20)

struct bin_request {
    const char *method;
    const char *target; /* the path and the query, as sent */
    char **headers;     /* "Name: value", and then NULL */
    struct span body;
};

struct bin_options {
    int listener; /* the bin takes it */
    void (*handle)(void *context, const struct bin_request *request, struct answer *answer);
    bool (*is_done)(void *context); /* asked ten times a second, or more often */
    void *context;
};

/* Returns once it is done and its answers have gone. */
void bin_run(const struct bin_options *options);
