/* The tables. Those that SQLite has too have the same columns, in the same order. */
#include "store/postgres/postgres.h"

#include <inttypes.h>

/* clang-format off */

/* Rows come and go here so fast that the vacuum must not wait for a share of the table. */
#define CHURNING " WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000," \
                 " autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false)"
#define PRUNED " WITH (autovacuum_vacuum_scale_factor = 0.05, autovacuum_vacuum_cost_delay = 0,"  \
               " vacuum_truncate = false)"

/* A released format never changes: add another. Each ends with NULL. */
static const char *const format_1[] = {
    "CREATE TABLE format (version int8 NOT NULL)",
    "INSERT INTO format VALUES (0)",
    "CREATE TABLE meta (last_id int8 NOT NULL, id_lead int8 NOT NULL, term_seed int8 NOT NULL,"
    "  written_through int8 NOT NULL, pruned_through int8 NOT NULL)",
    "INSERT INTO meta VALUES (0, 0, 0, 1, 0)",

    /* See turns.c and store/cluster.h. */
    "CREATE TABLE commits (position int8 PRIMARY KEY, node int8, last_id int8, last_event int8,"
    "  used_bytes int8, news bytea)" CHURNING,
    "ALTER TABLE commits ALTER news SET STORAGE EXTERNAL",
    "INSERT INTO commits VALUES (1, 0, 0, 0, 0, NULL)",
    "CREATE TABLE nodes (id int8 PRIMARY KEY, beat int8, position int8, shards int8, leaving int2,"
    "  url bytea, report bytea)",

    "CREATE TABLE resources (id int8 PRIMARY KEY, kind int2 NOT NULL, tenant bytea NOT NULL,"
    "  name bytea, sealed int2 NOT NULL, document bytea)",
    "CREATE INDEX ON resources (kind, id)",
    "CREATE INDEX ON resources (kind, tenant, id)",
    "CREATE UNIQUE INDEX ON resources (kind, name, tenant) WHERE name IS NOT NULL",

    "CREATE TABLE events (id int8 PRIMARY KEY, created int8, deliver int8, expires int8,"
    "  priority int2, hops int2, test int2, erased int2, cancelled int2, fingerprint int8,"
    "  tenant bytea, type bytea, key bytea, content_type bytea, idempotency_key bytea,"
    "  attributes bytea, routes bytea)" PRUNED,
    "CREATE INDEX ON events (tenant, id)",
    "CREATE INDEX ON events (type, id)",
    "CREATE INDEX ON events (key, id) WHERE key IS NOT NULL",
    "CREATE INDEX ON events (idempotency_key, tenant, id) WHERE idempotency_key IS NOT NULL",
    "CREATE INDEX ON events (id) WHERE routes IS NULL",
    "CREATE TABLE payloads (event int8 PRIMARY KEY, checksum int4, body bytea)" PRUNED,
    /* Compressing would take longer than all else, while every other writer waits. */
    "ALTER TABLE payloads ALTER body SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)",

    "CREATE TABLE pending (subscription int8, queue int2, position int8, event int8, version int4,"
    "  state int2, PRIMARY KEY (subscription, queue, position, event))" CHURNING,
    "CREATE INDEX ON pending (state, event) WHERE state > 0",
    "CREATE INDEX ON pending (subscription, state, event) WHERE state > 0 AND queue > 2",
    "CREATE INDEX ON pending (position) WHERE state = 6",
    "CREATE TABLE tallies (id int8 PRIMARY KEY, entries bytea)" CHURNING,

    "CREATE TABLE deliveries (event int8, subscription int8, version int4, phase int2,"
    "  priority int2, attempts int4, attempts_before int4, polls int4, started int8, due int8,"
    "  deadline int8, lease int8, expires int8, escalate int8, updated int8, collapsed int4,"
    "  previous int8, batch int8, chain int8, chained int2, unrouted int2, throttles int4,"
    "  result_cut int2, error bytea, poll_url bytea, result bytea, sole_started int8,"
    "  sole_duration int8, sole_status int2, sole_response bytea,"
    "  PRIMARY KEY (event, subscription))" PRUNED,
    "CREATE INDEX ON deliveries (subscription, event)",
    "CREATE INDEX ON deliveries (phase, event) WHERE phase >= 7",
    "CREATE INDEX ON deliveries (subscription, phase, event) WHERE phase >= 7",
    "CREATE INDEX ON deliveries (subscription, event) WHERE unrouted = 1",
    "CREATE TABLE attempts (event int8, subscription int8, number int4, started int8,"
    "  duration int8, status int2, error bytea, response bytea, shared int2,"
    "  PRIMARY KEY (event, subscription, number))" PRUNED,
    "CREATE INDEX ON attempts (subscription, started, duration) WHERE shared = 1",

    "CREATE TABLE storms (subscription int8, key int8, ends int8, followers int4, event int8,"
    "  PRIMARY KEY (subscription, key))",
    "CREATE INDEX ON storms (event)",
    "CREATE TABLE manifests (batch int8 PRIMARY KEY, subscription int8, members bytea)" CHURNING,
    "CREATE TABLE pins (event int8, subscription int8, key int8,"
    "  PRIMARY KEY (event, subscription))",
    "CREATE INDEX ON pins (subscription, key, event)",
    NULL,
};

/* clang-format on */

static const char *const *const formats[] = {format_1};

enum { CURRENT_VERSION = G_N_ELEMENTS(formats) };

static void ask_nothing(struct postgres *postgres G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

int64_t postgres_find_version(struct postgres *postgres, struct problem *problem)
{
    struct store *store = &postgres->store;
    int64_t found = SCALAR(store, "SELECT count(*) FROM pg_tables"
                                  " WHERE schemaname = current_schema() AND tablename = 'format'")
                        ? SCALAR(store, "SELECT version FROM format")
                        : 0;
    if (found <= CURRENT_VERSION)
        return MAX(found, 0);
    problem_set(problem, 500, NULL,
                "The database is in format %" PRId64 ", from a newer Postern; this one reads up to "
                "format %d. Upgrade Postern. Nothing was changed.",
                found, CURRENT_VERSION);
    return -1;
}

bool postgres_migrate(struct postgres *postgres, struct problem *problem)
{
    struct store *store = &postgres->store;
    turn_take(postgres, ask_nothing, NULL);
    /* Making a schema takes a privilege that using one does not. */
    if (SCALAR(store, "SELECT count(*) WHERE current_schema() IS NULL")) {
        g_autofree char *sql =
            g_strdup_printf("CREATE SCHEMA \"%s\"", postgres->session.place->schema);
        session_send_once(&postgres->session, sql, NULL, NULL);
    }
    int64_t version = postgres_find_version(postgres, problem);
    if (version < 0)
        return false;
    for (; version < CURRENT_VERSION; version++) {
        for (const char *const *sql = formats[version]; *sql; sql++)
            session_send_once(&postgres->session, *sql, NULL, NULL);
        WRITE(store, "UPDATE format SET version = ?", INT(version + 1));
    }
    EXECUTE(store, "COMMIT");
    return true;
}
