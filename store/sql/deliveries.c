/* Deliveries and their attempts. */
#include "store/sql/events.h"
#include "store/sql/queues.h"
#include "store/sql/tally_log.h"

/* In the order of the table: each column after the key, and the member that holds it. */
/* clang-format off */
#define STATE_COLUMNS(X)                                                                           \
    X(version, version) X(phase, phase) X(priority, priority) X(attempts, attempts)                \
    X(attempts_before, attempts_before) X(polls, polls) X(started, started_ms) X(due, due_ms)      \
    X(deadline, deadline_ms) X(lease, lease_ms) X(expires, expires_ms) X(escalate, escalate_ms)    \
    X(updated, updated_ms) X(collapsed, collapsed) X(previous, previous) X(batch, batch)           \
    X(chain, chain) X(chained, chained) X(unrouted, unrouted) X(throttles, throttles)
/* clang-format on */

#define AS_NAME(column, member) ", " #column
#define AS_PARAMETER(column, member) ", ?"
#define AS_UPDATE(column, member) #column " = excluded." #column ", "
#define AS_VALUE(column, member) INT(after->member),
#define AS_READ(column, member)                                                                    \
    delivery.member = (__typeof__(delivery.member))column_integer(rows, next++);
#define SELECT_DELIVERIES "SELECT event, subscription" STATE_COLUMNS(AS_NAME)

enum { FIRST_REMARK_COLUMN = 22 };

static const char select_delivery[] =
    SELECT_DELIVERIES " FROM deliveries WHERE event = ? AND subscription = ?";

static struct delivery delivery_from_row(struct rows *rows)
{
    struct delivery delivery = {column_integer(rows, 0), .subscription = column_integer(rows, 1)};
    int next = 2;
    STATE_COLUMNS(AS_READ)
    g_assert(next == FIRST_REMARK_COLUMN);
    return delivery;
}

static struct remarks remarks_from_row(struct rows *rows)
{
    return (struct remarks){
        .result_cut = column_integer(rows, FIRST_REMARK_COLUMN),
        .error = column_text(rows, FIRST_REMARK_COLUMN + 1),
        .poll_url = column_text(rows, FIRST_REMARK_COLUMN + 2),
        .result = column_span(rows, FIRST_REMARK_COLUMN + 3),
    };
}

void store_foresee_delivery(struct store *store, int64_t event, int64_t subscription)
{
    FORESEE(store, select_delivery, INT(event), INT(subscription));
    store_foresee_event(store, event);
}

bool store_get_delivery(struct store *store, int64_t event_id, int64_t subscription,
                        struct delivery *delivery)
{
    ROWS rows = RECALL(store, select_delivery, INT(event_id), INT(subscription));
    if (rows_next(rows)) {
        *delivery = delivery_from_row(rows);
        return true;
    }
    g_autoptr(event_t) event = store_get_event(store, event_id, false);
    if (!event || !event_has_route(event, subscription))
        return false;
    *delivery = delivery_initial(event, subscription);
    return true;
}

GArray *store_read_batch(struct store *store, const struct delivery *member)
{
    GArray *deliveries = g_array_new(FALSE, FALSE, sizeof *member);
    ROWS rows = QUERY(store,
                      SELECT_DELIVERIES " FROM (SELECT event AS member FROM pending"
                                        " WHERE subscription = ? AND queue = ? AND position = ?) p"
                                        " CROSS JOIN deliveries d WHERE d.event = p.member"
                                        " AND d.subscription = ?1 ORDER BY p.member",
                      INT(member->subscription), INT(QUEUE_BATCH), INT(member->batch));
    while (rows_next(rows)) {
        struct delivery delivery = delivery_from_row(rows);
        g_array_append_val(deliveries, delivery);
        store_foresee_delivery(store, delivery.event, delivery.subscription);
    }
    return deliveries;
}

#define SELECT_REMARKED SELECT_DELIVERIES ", result_cut, error, poll_url, result FROM deliveries"

enum { FEW = 4 };
static const char select_few[] = SELECT_REMARKED " WHERE event = ? ORDER BY subscription LIMIT ?";

/* Only a reader recalls several rows, since nothing changes them under it. */
static bool recalls_few(const struct store *store)
{
    return sql_is_remote(store) && store->role == STORE_READER;
}

void store_foresee_history(struct store *store, int64_t event)
{
    store_foresee_event(store, event);
    if (recalls_few(store))
        FORESEE(store, select_few, INT(event), INT(FEW + 1));
}

static bool has_few(struct store *store, int64_t event)
{
    ROWS rows = RECALL(store, select_few, INT(event), INT(FEW + 1));
    int count = 0;
    while (rows_next(rows))
        count++;
    return count <= FEW;
}

void store_visit_deliveries(struct store *store, const struct event *event, int64_t subscription,
                            delivery_visitor *visit, void *context)
{
    bool few = recalls_few(store) && event->route_count <= FEW && has_few(store, event->id);
    ROWS rows =
        few ? RECALL(store, select_few, INT(event->id), INT(FEW + 1))
            : QUERY(store,
                    SELECT_REMARKED
                    " WHERE event = ? AND subscription BETWEEN ? AND ? ORDER BY subscription",
                    INT(event->id), INT(subscription),
                    INT(subscription ? subscription : INT64_MAX));

    /* Merges the rows with the routes, which stand for the deliveries that have no row yet. */
    size_t route = 0;
    for (bool more = true; more;) {
        more = rows_next(rows);
        int64_t stored = more ? column_integer(rows, 1) : INT64_MAX;
        for (; route < event->route_count && event->routes[route] <= stored; route++) {
            int64_t routed = event->routes[route];
            if (routed == stored || (subscription && routed != subscription))
                continue;
            struct delivery initial = delivery_initial(event, routed);
            visit(context, &initial, &(struct remarks){0});
        }
        if (more && (!subscription || stored == subscription)) {
            struct delivery delivery = delivery_from_row(rows);
            struct remarks remarks = remarks_from_row(rows);
            visit(context, &delivery, &remarks);
        }
    }
}

enum clash { CLASH_IMPOSSIBLE, CLASH_REFUSES, CLASH_REPLACES };

static bool insert_delivery(struct store *store, const struct delivery *after,
                            const struct remarks *remarks, enum clash clash)
{
    static const struct attempt none;
    const struct attempt *sole = remarks->sole_attempt ? remarks->sole_attempt : &none;
/* clang-format off */
#define INSERT "INSERT INTO deliveries VALUES (?, ?" STATE_COLUMNS(AS_PARAMETER) ", ?, ?, ?, ?, ?, ?, ?, ?)"
    return GATHER(
        store,
        clash == CLASH_IMPOSSIBLE ? INSERT :
        clash == CLASH_REFUSES ? INSERT " ON CONFLICT (event, subscription) DO NOTHING" :
        INSERT " ON CONFLICT (event, subscription) DO UPDATE SET " STATE_COLUMNS(AS_UPDATE)
                   " result_cut = CASE WHEN excluded.result IS NULL THEN deliveries.result_cut"
                   " ELSE excluded.result_cut END,"
                   " error = coalesce(excluded.error, deliveries.error),"
                   " poll_url = coalesce(excluded.poll_url, deliveries.poll_url),"
                   " result = coalesce(excluded.result, deliveries.result)",
        INT(after->event), INT(after->subscription), STATE_COLUMNS(AS_VALUE)
        INT(remarks->result_cut), TEXT(remarks->error), TEXT(remarks->poll_url),
        BLOB(remarks->result), INT(sole->started_ms), INT(sole->duration_ms), INT(sole->status),
        BLOB(sole->response));
    /* clang-format on */
}

/* A write across a network does not tell what it found, so the version has to be read first. */
static bool is_current(struct store *store, const struct delivery *delivery)
{
    ROWS rows = RECALL(store, select_delivery, INT(delivery->event), INT(delivery->subscription));
    if (rows_next(rows))
        return delivery_from_row(rows).version == delivery->version;
    struct delivery stored;
    return !queues_have(store, delivery) ||
           store_get_delivery(store, delivery->event, delivery->subscription, &stored);
}

bool store_put_delivery(struct store *store, const struct delivery *before,
                        const struct delivery *after, const struct remarks *remarks)
{
    bool read_first = before && sql_is_remote(store);
    if (read_first && !is_current(store, before))
        return false;
    FORGET(store, select_delivery, INT(after->event), INT(after->subscription));

    /* Either way, what shows `before` to be current is a write that had to be made anyway. */
    bool queued = before && queues_have(store, before);
    enum clash clash = queued ? CLASH_REPLACES : read_first ? CLASH_IMPOSSIBLE : CLASH_REFUSES;
    if ((queued && !queues_remove(store, before)) ||
        (after->version > 0 && !insert_delivery(store, after, remarks, clash)))
        return false;
    queues_add(store, after);
    tallies_move(tally_log_changes(store), after->subscription,
                 before ? delivery_state(before) : STATE_ANY, delivery_state(after));
    return true;
}

void store_put_attempt(struct store *store, int64_t event, const struct attempt *attempt)
{
    /* clang-format off */
#define MERGED(column, test) \
    " " #column " = CASE WHEN " test " THEN excluded." #column " ELSE attempts." #column " END"
    GATHER(store,
           "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
           " ON CONFLICT (event, subscription, number) DO UPDATE SET"
           MERGED(started, "excluded.started < attempts.started") ","
           MERGED(duration, "excluded.duration > attempts.duration") ","
           MERGED(status, "excluded.status > attempts.status") ","
           MERGED(error, "attempts.error IS NULL") ","
           MERGED(response, "attempts.response IS NULL"),
           INT(event), INT(attempt->subscription), INT(attempt->number), INT(attempt->started_ms),
            INT(attempt->duration_ms), INT(attempt->status), TEXT(attempt->error),
            BLOB(attempt->response), INT(attempt_is_shared(attempt)));
    /* clang-format on */
}

void store_erase_response(struct store *store, int64_t event, const struct attempt *attempt)
{
    static const char *const statements[] = {
        "UPDATE attempts SET response = NULL WHERE event = ? AND subscription = ? AND number = ?",
        "UPDATE deliveries SET sole_response = NULL WHERE event = ? AND subscription = ? AND ? = 1",
        ("UPDATE deliveries SET result = NULL, result_cut = 0"
         " WHERE event = ? AND subscription = ? AND attempts = ?"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(statements); i++)
        WRITE(store, statements[i], INT(event), INT(attempt->subscription), INT(attempt->number));
}

#define ATTEMPTS_OF_EVENT                                                                          \
    "(SELECT subscription, number, started, duration, status, error, response"                     \
    " FROM attempts WHERE event = ?1 UNION ALL"                                                    \
    " SELECT subscription, 1, sole_started, sole_duration, sole_status, NULL, sole_response"       \
    " FROM deliveries WHERE event = ?1 AND sole_status > 0) a"

void store_erase_shared_responses(struct store *store, int64_t event)
{
    struct shared {
        int64_t keeper;
        struct attempt attempt;
    };
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct shared));
    ROWS rows =
        QUERY(store,
              "SELECT k.event, k.subscription, k.number FROM " ATTEMPTS_OF_EVENT
              " CROSS JOIN attempts k WHERE k.shared = 1 AND k.subscription = a.subscription"
              " AND k.started = a.started AND k.duration = a.duration AND k.response IS NOT NULL",
              INT(event));
    while (rows_next(rows)) {
        struct shared one = {column_integer(rows, 0),
                             {column_integer(rows, 1), .number = (int)column_integer(rows, 2)}};
        g_array_append_val(found, one);
    }
    for (guint i = 0; i < found->len; i++) {
        const struct shared *one = &g_array_index(found, struct shared, i);
        store_erase_response(store, one->keeper, &one->attempt);
    }
}

void store_visit_attempts(struct store *store, int64_t event, const struct attempt *after,
                          size_t limit, attempt_visitor *visit, void *context)
{
    ROWS rows = QUERY(store,
                      "SELECT * FROM " ATTEMPTS_OF_EVENT
                      " WHERE (started, subscription, number) > (?2, ?3, ?4)"
                      " ORDER BY started, subscription, number LIMIT ?5",
                      INT(event), INT(after->started_ms), INT(after->subscription),
                      INT(after->number), INT((int64_t)limit));
    while (rows_next(rows))
        visit(context, &(struct attempt){
                           .subscription = column_integer(rows, 0),
                           .number = (int)column_integer(rows, 1),
                           .started_ms = column_integer(rows, 2),
                           .duration_ms = column_integer(rows, 3),
                           .status = (int)column_integer(rows, 4),
                           .error = column_text(rows, 5),
                           .response = column_span(rows, 6),
                       });
}
