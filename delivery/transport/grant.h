/* The two messages of OAuth 2's grant of client credentials. For any thread. */
#pragma once

#include "delivery/transport/errand.h"

struct errand *grant_request(struct subscription *subscription);

struct grant {
    char *access_token; /* NULL if there is an error */
    int64_t lifetime_ms;
    char *error; /* quotes nothing secret */
};

/* The caller frees the strings. */
struct grant grant_read(const struct errand *errand);
