#pragma once

#include "store/sqlite/database.h"

/* An id this little ahead of its event's time is not worth recording. */
enum { USUAL_ID_LEAD_MS = 100 };

#define SELECT_EVENTS                                                                              \
    "SELECT id, created, deliver, expires, priority, hops, test, erased, cancelled,"               \
    " fingerprint, tenant, type, key, content_type, idempotency_key, routes FROM events "

/* Makes an event, without its payload, from a row of SELECT_EVENTS. */
struct event *event_from_row(sqlite3_stmt *rows);
