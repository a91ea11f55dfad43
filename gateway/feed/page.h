/* One page of the feed: what a reader asks for, and reading it from the log. */
#pragma once

#include "http/request.h"
#include "store/log.h"

#define FEED_LINES_TYPE "application/x-ndjson"
#define FEED_STREAM_TYPE "text/event-stream"

enum { FEED_LIMIT_MAX = 10000 };

enum feed_format { FEED_JSON, FEED_LINES, FEED_STREAM };

/* It belongs to the main thread, but to the worker's while a page is being read. */
struct feed_query {
    enum feed_format format;
    int64_t cursor; /* 0 for the start of the log */
    char *tenant;
    char *types;
    int64_t since_ms;
    int64_t until_ms;
    int64_t limit;
    int64_t wait_ms;
    int64_t heartbeat_ms;
    struct topics *topics; /* made from `types` */
};

/* Fills in a zeroed query, which must be cleared even if this fails. */
bool feed_query_read(struct feed_query *query, const struct request *request,
                     struct problem *problem);
void feed_query_clear(struct feed_query *query);

struct feed_page {
    int64_t next;   /* never 0 */
    int64_t newest; /* of the whole log, and at least `next` */
    int64_t last;   /* the last event in it, or 0 if it is empty */
    bool more;      /* it did not reach the end; it may be empty all the same */
};

/* On a worker's thread. Sets the answer's body in the query's format, or a 410. */
struct feed_page feed_page_read(struct store *store, const struct feed_query *query,
                                struct answer *answer);

/* Appends the line of a server-sent event that tells the client where to resume. */
void feed_append_position(GString *out, int64_t cursor);

extern const struct field feed_query_fields[];
