/* A request on a subscription's behalf that delivers nothing: for a token, or for consent. */
#pragma once

#include "delivery/transport/transport.h"

struct errand {
    struct transfer transfer;    /* first, and with no event */
    const struct target *target; /* the subscription's own, or its token URL */
    const char *method;
    char *url;          /* on that target */
    GPtrArray *headers; /* whole lines */
    GString *form;      /* the body, or NULL */

    /* On the main thread, in place of the transport's handler. */
    void (*done)(struct errand *errand);
    void *owner;

    /* From the response; each may be NULL. */
    char *allowed_origin;
    char *allowed_rate;
};

/* `target` must be within the subscription. */
struct errand *errand_new(struct subscription *subscription, const struct target *target,
                          const char *method);
void errand_free(struct errand *errand);

void errand_add_header(struct errand *errand, const char *name, const char *value);

/* The first bytes of the response, without the space around them. */
struct span errand_answer(const struct errand *errand);

/* Where any transfer goes. */
const struct target *transfer_target(const struct transfer *transfer);

/* False if it goes to the token URL. */
bool transfer_is_for_subscriber(const struct transfer *transfer);
