/* One HTTP request and its response, on a libcurl handle. Belongs to a transport thread. */
#pragma once

#include "delivery/transport/head.h"
#include "delivery/transport/resolver.h"
#include "delivery/transport/transport.h"

#include <curl/curl.h>

/* Zeroed at first. It must not move, and is used again for transfer after transfer. */
struct exchange {
    struct transfer *transfer;
    CURL *handle;     /* NULL while closed */
    int64_t identity; /* see identity.h; unless it is 0, the handle is not used again */
    struct head head;
    GString *rendered;        /* the body, unless that is the payload itself */
    struct curl_slist *route; /* where to connect instead of resolving the URL's host */
    struct curl_slist *addresses;
    unsigned sends;
    size_t head_bytes;
    size_t body_bytes;
    bool head_complete;
};

void exchange_open(struct exchange *exchange, const struct transport_options *options);
void exchange_close(struct exchange *exchange);

/* Renders the body if the subscription has a format. A failure is written into the transfer. */
bool exchange_render(struct exchange *exchange);

/* Sets up the handle to send the transfer. `resolution` is NULL if libcurl needs none. */
void exchange_prepare(struct exchange *exchange, const struct resolution *resolution,
                      int64_t timeout_ms);

/* Writes the outcome into the transfer. This may close the exchange. */
void exchange_finish(struct exchange *exchange, CURLcode code);

/* Lets go of the transfer, whether or not it was sent. */
void exchange_reset(struct exchange *exchange);

/* The wait that a Retry-After value asks for, capped; 0 if it is malformed or past. */
int64_t retry_after_parse(const char *value, int64_t now_ms);
