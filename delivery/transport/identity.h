/* A subscription's own client certificate and authorities, on a libcurl handle. Any thread. */
#pragma once

#include "delivery/transport/transport.h"

#include <curl/curl.h>

/* Zero if the subscription has neither. Otherwise no other subscription or setting shares it. */
int64_t identity_of(const struct subscription *subscription);

/* Afterwards the handle must serve no other transfer. */
void identity_apply(CURL *handle, const struct transfer *transfer,
                    const struct transport_options *options);
