#include "store/audit.h"

#include "store/sql/events.h"
#include "store/sql/queues.h"

#include <inttypes.h>

enum { CHUNK = 256 };

static const char select_row[] = "SELECT 1 FROM pending WHERE subscription = ? AND queue = ?"
                                 " AND position = ? AND event = ? AND version = ?";

struct row {
    int64_t subscription, version;
    struct place place;
};

#define ROW_VALUES(row)                                                                            \
    INT((row)->subscription), INT((row)->place.queue), INT((row)->place.position),                 \
        INT((row)->place.event), INT((row)->version)

struct audit {
    struct store *store;
    GArray *expected;  /* rows of the queues that are yet to be looked for */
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
    for (size_t i = 0; i < count; i++) {
        struct row row = {delivery->subscription, delivery->version, places[i]};
        g_array_append_val(audit->expected, row);
        FORESEE(audit->store, select_row, ROW_VALUES(&row));
    }
}

static void look_for_rows(struct audit *audit)
{
    for (guint i = 0; i < audit->expected->len; i++) {
        const struct row *row = &g_array_index(audit->expected, struct row, i);
        audit->misplaced += !rows_scalar(RECALL(audit->store, select_row, ROW_VALUES(row)));
    }
    g_array_set_size(audit->expected, 0);
}

/* Takes a chunk of the events, so that few round trips serve it. Returns how many there were. */
static int audit_events(struct audit *audit, struct rows *rows)
{
    struct event *events[CHUNK];
    int count = 0;
    for (; count < CHUNK && rows_next(rows); count++) {
        events[count] = event_from_row(rows);
        store_foresee_history(audit->store, events[count]->id);
    }
    for (int i = 0; i < count; i++) {
        store_visit_deliveries(audit->store, events[i], 0, audit_delivery, audit);
        event_unref(events[i]);
        if (audit->expected->len >= CHUNK || i == count - 1)
            look_for_rows(audit);
    }
    FORGET(audit->store, NULL);
    return count;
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
    g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(struct row));
    struct audit audit = {store, .expected = expected};
    ROWS events = STREAM(store, SELECT_EVENTS "ORDER BY id");
    inventory->events = 0;
    for (int count = CHUNK; count == CHUNK; inventory->events += count)
        count = audit_events(&audit, events);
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
