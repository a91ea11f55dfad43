/* What a producer says about an event, from a query string or from a line of a batch. */
#pragma once

#include "core/event.h"
#include "core/fields.h"

enum payload_encoding { ENCODING_JSON, ENCODING_TEXT, ENCODING_BASE64 };

struct draft {
    char *type;
    char *tenant;
    char *key;
    enum priority priority;
    int64_t deliver_ms;
    int64_t delay_ms;
    int64_t ttl_ms;
    int64_t wait_ms;
    char *idempotency_key;
    char *content_type;
    enum payload_encoding encoding;
    int64_t hops;
};

extern const struct field draft_query_fields[];
extern const struct field draft_line_fields[];
extern const struct field draft_header_fields[];

/* Makes the event, which takes `payload` and the draft's strings. NULL with a problem. */
struct event *draft_finish(struct draft *draft, char *payload, size_t size, int64_t now_ms,
                           struct problem *problem);

void draft_clear(struct draft *draft);
