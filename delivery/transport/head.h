/* The headers of a request to a subscriber, signature included. Belongs to a transport thread. */
#pragma once

#include "delivery/transport/transport.h"

#include <curl/curl.h>

/* Memory that is used again for each request. Zeroed at first. */
struct head {
    GString *text; /* the lines, each ended by a NUL */
    GArray *list;
};

/* The list is valid until the next call. */
struct curl_slist *head_write(struct head *head, const struct transfer *transfer, struct span body);
bool head_says_gzip(const struct transfer *transfer);
void head_clear(struct head *head);
