#include "store/sqlite/schema.h"

#include <inttypes.h>

#define APPLICATION_ID 0x5053544e

/* Entry N takes format N to N + 1. A released entry never changes: add another. */
/* clang-format off */
static const char *const migrations[] = {
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION_ID) ";"

    /* `id_lead` is the furthest an event's id has run ahead of its time, in milliseconds. */
    "CREATE TABLE meta (last_id INTEGER NOT NULL, id_lead INTEGER NOT NULL,"
    "  term_seed INTEGER NOT NULL, written_through INTEGER NOT NULL,"
    "  pruned_through INTEGER NOT NULL);"
    "INSERT INTO meta VALUES (0, 0, random(), 1, 0);"

    "CREATE TABLE resources (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, tenant TEXT NOT NULL,"
    "  name TEXT, sealed INTEGER NOT NULL, document BLOB NOT NULL);"
    "CREATE INDEX resources_by_kind ON resources (kind);"
    "CREATE INDEX resources_by_tenant ON resources (kind, tenant);"
    "CREATE UNIQUE INDEX resources_by_name ON resources (kind, name, tenant)"
    "  WHERE name IS NOT NULL;"

    /* `routes` is the matched subscriptions, as little-endian 64-bit ids. */
    "CREATE TABLE events (id INTEGER PRIMARY KEY, created INTEGER, deliver INTEGER,"
    "  expires INTEGER, priority INTEGER, hops INTEGER, test INTEGER, erased INTEGER,"
    "  cancelled INTEGER, fingerprint INTEGER, tenant TEXT, type TEXT, key TEXT,"
    "  content_type TEXT, idempotency_key TEXT, attributes TEXT, routes BLOB);"
    "CREATE TABLE payloads (event INTEGER PRIMARY KEY, checksum INTEGER, body BLOB);"

    /* The queues: a few rows for each unfinished delivery. One has its state. See queues.h. */
    "CREATE TABLE pending (subscription INTEGER, queue INTEGER, position INTEGER, event INTEGER,"
    "  version INTEGER, state INTEGER,"
    "  PRIMARY KEY (subscription, queue, position, event)) WITHOUT ROWID;"
    /* Queues 0 to 2 are in the order of their events already. State 6 is scheduled. */
    "CREATE INDEX pending_by_event ON pending (state, event) WHERE state > 0;"
    "CREATE INDEX pending_waiting ON pending (subscription, state, event)"
    "  WHERE state > 0 AND queue > 2;"
    "CREATE INDEX pending_scheduled ON pending (position, state) WHERE state = 6;"

    /* Changes to the counts of deliveries; see store/tallies.h. */
    "CREATE TABLE tallies (id INTEGER PRIMARY KEY, entries BLOB);"

    /* A routed delivery has no row here until its first change. */
    "CREATE TABLE deliveries (event INTEGER, subscription INTEGER, version INTEGER, phase INTEGER,"
    "  priority INTEGER, attempts INTEGER, attempts_before INTEGER, polls INTEGER, started INTEGER,"
    "  due INTEGER, deadline INTEGER, lease INTEGER, expires INTEGER, escalate INTEGER,"
    "  updated INTEGER, collapsed INTEGER, previous INTEGER, batch INTEGER, chain INTEGER,"
    "  chained INTEGER, unrouted INTEGER, throttles INTEGER, result_cut INTEGER, error TEXT,"
    "  poll_url TEXT, result BLOB,"
    /* A first attempt that completed it, as most do, is kept here rather than in `attempts`. */
    "  sole_started INTEGER, sole_duration INTEGER, sole_status INTEGER, sole_response BLOB,"
    "  PRIMARY KEY (event, subscription)) WITHOUT ROWID;"
    /* Phases from 7 up are failed and cancelled, so a healthy delivery is in no index. */
    "CREATE INDEX deliveries_lost ON deliveries (phase, event) WHERE phase >= 7;"
    "CREATE INDEX deliveries_lost_by_subscription ON deliveries (subscription, phase, event)"
    "  WHERE phase >= 7;"
    "CREATE INDEX deliveries_unrouted ON deliveries (subscription, event, unrouted)"
    "  WHERE unrouted = 1;"

    "CREATE TABLE attempts (event INTEGER, subscription INTEGER, number INTEGER, started INTEGER,"
    "  duration INTEGER, status INTEGER, error TEXT, response BLOB, shared INTEGER,"
    "  PRIMARY KEY (event, subscription, number)) WITHOUT ROWID;"
    /* Leads from a member of a batch to the one that keeps the response. */
    "CREATE INDEX attempts_shared ON attempts (subscription, started, duration) WHERE shared = 1;"

    /* `event` is the last one seen in the window, and the row is pruned with it. */
    "CREATE TABLE storms (subscription INTEGER, key INTEGER, ends INTEGER, followers INTEGER,"
    "  event INTEGER, PRIMARY KEY (subscription, key)) WITHOUT ROWID;"
    "CREATE INDEX storms_by_event ON storms (event);"

    /* Batches on their first attempt. `members` is the events, as little-endian 64-bit ids. */
    "CREATE TABLE manifests (batch INTEGER PRIMARY KEY, subscription INTEGER, members BLOB);"

    /* Events kept past retention, so that the next one with their key can be compared to them. */
    "CREATE TABLE pins (event INTEGER, subscription INTEGER, key INTEGER,"
    "  PRIMARY KEY (event, subscription)) WITHOUT ROWID;"
    "CREATE INDEX pins_by_key ON pins (subscription, key, event);"

    /* The index of events; see terms.h. */
    "CREATE TABLE segments (last INTEGER PRIMARY KEY, first INTEGER NOT NULL);"
    "CREATE TABLE key_filters (segment INTEGER PRIMARY KEY, newest INTEGER, bits BLOB);"
    "CREATE TABLE postings (bucket INTEGER PRIMARY KEY, entries BLOB);"
    "CREATE TABLE directories (slot INTEGER, first INTEGER, last INTEGER, entries BLOB);"
    "CREATE INDEX directories_by_slot ON directories (slot, last, first);",
};
/* clang-format on */

G_STATIC_ASSERT(PHASE_FAILED == 7 && PHASE_CANCELLED == 8 && STATE_SCHEDULED == 6 &&
                QUEUE_POLL == 3);

enum { CURRENT_VERSION = G_N_ELEMENTS(migrations) };

bool schema_recognize(struct store *store, const char *path, struct problem *problem)
{
    store->logged_ms = INT64_MAX;
    int64_t application = SCALAR(store, "PRAGMA application_id");
    int64_t version = SCALAR(store, "PRAGMA user_version");
    int64_t tables = SCALAR(store, "SELECT count(*) FROM sqlite_schema");
    store->logged_ms = 0;

    if (store->failed)
        return problem_set(problem, 500, NULL, "Cannot read %s: %s.", path,
                           sqlite3_errmsg(sqlite_of(store)->db));
    if (version < 0 || (application != APPLICATION_ID && (tables || version)))
        return problem_set(problem, 500, NULL, "%s is not a Postern database.", path);
    if (version > CURRENT_VERSION)
        return problem_set(problem, 500, NULL,
                           "%s is in format %" PRId64 ", from a newer Postern; this one reads up "
                           "to format %d. Upgrade Postern. The file was left untouched.",
                           path, version, CURRENT_VERSION);
    return true;
}

void schema_migrate(struct store *store)
{
    for (int64_t version = SCALAR(store, "PRAGMA user_version");
         version < CURRENT_VERSION && !store->failed; version++) {
        g_autofree char *sql =
            g_strdup_printf("%s PRAGMA user_version = %" PRId64, migrations[version], version + 1);
        database_run(store, sql);
    }
}
