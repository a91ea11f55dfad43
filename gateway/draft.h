/* What a producer says about an event, from a query string or from a line of a batch. */
#pragma once

#include "core/event.h"
#include "http/request.h"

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
    json_t *attributes; /* or NULL */
};

extern const struct field draft_query_fields[];
extern const struct field draft_line_fields[];
extern const struct field draft_header_fields[];

/* For a CloudEvent: what its query may add, and the attributes that are an event's own fields. */
extern const struct field draft_option_fields[];
extern const struct field draft_context_fields[];

/* What is wrong with a type that a producer gives, or NULL. */
const char *draft_type_check(const char *text);

bool draft_read_headers(struct draft *draft, const struct request *request,
                        struct problem *problem);

/* Reads the query by `fields`, those headers, the trace and the caller's tenant. */
bool draft_read_request(struct draft *draft, const struct request *request,
                        const struct field *fields, struct problem *problem);

/* Keeps the request's W3C trace, if it has a valid one, among the attributes. */
void draft_read_trace(struct draft *draft, const struct request *request);

/* Makes the event, which takes `payload` and the draft's strings. NULL with a problem. */
struct event *draft_finish(struct draft *draft, char *payload, size_t size, int64_t now_ms,
                           struct problem *problem);

void draft_clear(struct draft *draft);
