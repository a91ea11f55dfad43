#pragma once

#include "store/sql/sql.h"

/* An id this little ahead of its event's time is not worth recording. */
enum { USUAL_ID_LEAD_MS = 100 };

/* A finished event takes about this much of PostgreSQL besides its payload. */
enum { EVENT_BYTES = 600 };

#define SELECT_EVENTS                                                                              \
    "SELECT id, created, deliver, expires, priority, hops, test, erased, cancelled,"               \
    " fingerprint, tenant, type, key, content_type, idempotency_key, attributes, routes FROM "     \
    "events "

/* Many payloads are read in one go only if they are short. Any other is NULL here. */
#define SHORT_BODY "CASE WHEN length(body) <= 16384 THEN body END"

/* Its one row, unless it is erased, has the whole payload. */
struct rows *events_query_payload(struct store *store, int64_t id);

/* Stored, so it must never change. It shows damage, and not tampering. */
int32_t payload_checksum(struct span payload);

/* Copies ids, turning them to or from little-endian. The caller frees the copy. */
int64_t *copy_ids(const void *ids, size_t count);

/* Makes an event, without its payload, from a row of SELECT_EVENTS. */
struct event *event_from_row(struct rows *rows);

/* One pass over the events and their deliveries, side by side. */
struct walk {
    struct store *store;
    struct rows *events, *deliveries;
    bool at_delivery;

    /* It has its times and priority, and only the routes whose deliveries have not changed yet. */
    struct event event;
    int64_t finished_ms; /* NEVER while a delivery is unfinished */
};

#define WALK __attribute__((cleanup(walk_end))) struct walk

struct walk walk_begin(struct store *store, int64_t first);
bool walk_next(struct walk *walk);
void walk_end(struct walk *walk);
