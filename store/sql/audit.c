#include "store/audit.h"

#include "store/sql/events.h"
#include "store/sql/queues.h"

#include <inttypes.h>

struct audit {
    struct store *store;
    int64_t places;    /* that the deliveries should have */
    int64_t misplaced; /* of those, the ones that are missing */
    int64_t unfinished;
};

static void audit_delivery(void *context, const struct delivery *delivery,
                           const struct remarks *remarks G_GNUC_UNUSED)
{
    struct audit *audit = context;
    struct place places[PLACES_MAX];
    size_t count = queues_have(audit->store, delivery) ? delivery_places(delivery, places) : 0;
    audit->unfinished += !delivery_is_final(delivery);
    audit->places += (int64_t)count;
    for (size_t i = 0; i < count; i++)
        audit->misplaced +=
            !SCALAR(audit->store,
                    "SELECT 1 FROM pending WHERE subscription = ? AND queue = ?"
                    " AND position = ? AND event = ? AND version = ?",
                    INT(delivery->subscription), INT(places[i].queue), INT(places[i].position),
                    INT(delivery->event), INT(delivery->version));
}

static bool audit_payloads(struct store *store, const char *name, struct problem *problem)
{
    int64_t altered = 0, latest = 0;
    ROWS rows =
        STREAM(store, "SELECT event, checksum, " SHORT_BODY " FROM payloads ORDER BY event");
    while (rows_next(rows)) {
        int64_t event = column_integer(rows, 0);
        ROWS whole = column_span(rows, 2).size ? NULL : events_query_payload(store, event);
        struct span payload =
            whole && rows_next(whole) ? column_span(whole, 0) : column_span(rows, 2);
        if (payload_checksum(payload) != column_integer(rows, 1)) {
            altered++;
            latest = event;
        }
    }
    char id[ID_TEXT_SIZE];
    return !altered ||
           problem_set(problem, 500, NULL,
                       "%s is damaged: %" PRId64 " payloads have changed, the latest that of %s.",
                       name, altered, id_format(ID_EVENT, latest, id));
}

bool store_audit(struct store *store, const char *name, struct inventory *inventory,
                 struct problem *problem)
{
    struct audit audit = {.store = store};
    ROWS events = STREAM(store, SELECT_EVENTS "ORDER BY id");
    for (inventory->events = 0; rows_next(events); inventory->events++) {
        g_autoptr(event_t) event = event_from_row(events);
        store_visit_deliveries(store, event, 0, audit_delivery, &audit);
    }
    inventory->unfinished = audit.unfinished;
    inventory->subscriptions =
        SCALAR(store, "SELECT count(*) FROM resources WHERE kind = ?", INT(RESOURCE_SUBSCRIPTION));

    int64_t stray = SCALAR(store, "SELECT count(*) FROM pending") - audit.places + audit.misplaced;
    int64_t empty = SCALAR(store, "SELECT count(*) FROM events WHERE erased = 0"
                                  " AND NOT EXISTS (SELECT 1 FROM payloads WHERE event = id)");
    bool unaltered = audit_payloads(store, name, problem);
    if (store->failed)
        return problem_set(problem, 500, NULL, "%s is damaged: a table cannot be read.", name);
    if (audit.misplaced || stray || empty)
        return problem_set(problem, 500, NULL,
                           "%s is damaged: %" PRId64 " payloads and %" PRId64 " queue rows are "
                           "missing, and %" PRId64 " queue rows belong to no delivery.",
                           name, empty, audit.misplaced, stray);
    return unaltered;
}
