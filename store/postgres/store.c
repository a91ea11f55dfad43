/* Opening the database, and transactions. */
#include "core/log.h"
#include "store/audit.h"
#include "store/cluster.h"
#include "store/postgres/postgres.h"
#include "store/sql/resources.h"
#include "store/sql/tally_log.h"

#include <string.h>

#define NO_PRIVILEGE "42501"
#define SCHEMA_EXISTS "42P06"

enum { WRITER_PATIENCE_MS = 15 * 1000, READER_PATIENCE_MS = 30 * 1000, RECONNECT_MS = 200 };

static void begin_reading(struct postgres *postgres)
{
    postgres_send(postgres, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", VALUES(), NULL);
}

static void begin(struct store *store)
{
    struct postgres *postgres = postgres_of(store);
    struct session *session = &postgres->session;
    /* While it is away, a queue of requests must not wait for one attempt each. */
    if (!session->db && clock_steady_ms() < postgres->reconnect_ms) {
        store->failed = true;
    } else if (!session_open(session)) {
        sql_fail(store, session->error);
        postgres->reconnect_ms = clock_steady_ms() + RECONNECT_MS;
    } else if (store->role == STORE_WRITER) {
        turn_begin(postgres);
    } else {
        begin_reading(postgres);
    }
}

static bool end(struct store *store, bool in_turn)
{
    struct postgres *postgres = postgres_of(store);
    if (!in_turn)
        EXECUTE(store, "COMMIT");
    else if (!store->failed)
        turn_commit(postgres);
    if (store->failed)
        session_close(&postgres->session);
    writes_drop(postgres);
    recall_forget_all(postgres->recall, true);
    return !store->failed;
}

static bool commit(struct store *store)
{
    return end(store, store->role == STORE_WRITER);
}

bool store_begin_peeking(struct store *store)
{
    if (!store->failed)
        begin_reading(postgres_of(store));
    return !store->failed;
}

bool store_end_peeking(struct store *store)
{
    return end(store, false);
}

static void close_store(struct store *store)
{
    struct postgres *postgres = postgres_of(store);
    if (postgres->node && postgres->session.db) {
        store_begin(store);
        store_delete_node(store, postgres->node);
        store_commit(store);
    }
    session_close(&postgres->session);
    writes_drop(postgres);
    g_array_unref(postgres->gathered);
    recall_free(postgres->recall);
    g_string_free(postgres->incoming, TRUE);
    g_string_free(postgres->outgoing, TRUE);
    tally_log_free(store->tally_log);
    g_free(postgres);
}

static struct store_usage usage(struct store *store)
{
    static const char latest[] = "SELECT used_bytes FROM commits ORDER BY position DESC LIMIT 1";
    return (struct store_usage){.used_bytes = store->role == STORE_WRITER ? store->used_bytes
                                                                          : SCALAR(store, latest)};
}

static const struct driver driver = {
    .query = postgres_query,
    .next = postgres_next,
    .integer = postgres_integer,
    .bytes = postgres_bytes,
    .text = postgres_text,
    .release = postgres_release,
    .write = postgres_write,
    .foresee = recall_foresee,
    .forget = recall_forget,
    .foresee_key = postgres_foresee_key,
    .close = close_store,
    .begin = begin,
    .commit = commit,
    .usage = usage,
    .find_keyed_event = postgres_find_keyed_event,
    .index = postgres_index,
    .find_events = postgres_find_events,
};

/* libpq's own complaints about a URL quote it, or the part of a password that it took for a host.
 */
const char *store_url_check(const char *url)
{
    if (!g_str_has_prefix(url, "postgres://") && !g_str_has_prefix(url, "postgresql://"))
        return "must be a URL such as postgres://user:password@host:5432/database";
    const char *rest = strstr(url, "://") + 3, *at = strrchr(rest, '@');
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool valid = options && (!at || rest + strcspn(rest, "@/") == at);
    PQconninfoFree(options);
    return valid ? NULL
                 : "is not a URL that libpq accepts. Check its parameters, and write any @ / or % "
                   "in the password as %40 %2F or %25";
}

static bool refuse(const struct session *session, struct problem *problem)
{
    if (strcmp(session->state, NO_PRIVILEGE) != 0 && strcmp(session->state, SCHEMA_EXISTS) != 0)
        return problem_set(problem, 503, NULL, "Cannot use the database: %s.", session->error);
    return problem_set(problem, 500, NULL,
                       "Cannot use the database: %s. Its role must own the schema %s, or be "
                       "allowed to make it: GRANT CREATE ON DATABASE name TO role.",
                       session->error, session->place->schema);
}

static bool open_writer(struct postgres *postgres, struct problem *problem)
{
    struct store *store = &postgres->store;
    if (!postgres_migrate(postgres, problem))
        return false;
    if (store->failed)
        return refuse(&postgres->session, problem);
    store_begin(store);
    store->generation_start = store->last_event;
    if (!resources_adopt_key(store, problem))
        return false;
    if (SCALAR(store, "SELECT count(*) WHERE current_setting('fsync') = 'off'"))
        log_warning("The database has fsync off, so a power cut there can lose events.");
    return store_commit(store) || refuse(&postgres->session, problem);
}

struct store *postgres_open(const struct store_place *place, enum store_role role,
                            struct problem *problem)
{
    bool writer = role == STORE_WRITER;
    struct postgres *postgres = g_new(struct postgres, 1);
    *postgres = (struct postgres){
        store_head(&driver, role, place->key),
        {place, .patience_ms = writer ? WRITER_PATIENCE_MS : READER_PATIENCE_MS},
        .gathered = writes_new(),
        .recall = recall_new(),
        .incoming = g_string_new(NULL),
        .outgoing = g_string_new(NULL),
    };
    /* For now a failure goes into the problem, and not into the log. */
    postgres->store.logged_ms = INT64_MAX;
    if (!writer || open_writer(postgres, problem)) {
        postgres->store.logged_ms = 0;
        return &postgres->store;
    }
    close_store(&postgres->store);
    return NULL;
}

bool database_audit(const struct store_place *place, struct inventory *inventory,
                    struct problem *problem)
{
    struct store *store = postgres_open(place, STORE_READER, problem);
    struct postgres *postgres = postgres_of(store);
    store->logged_ms = INT64_MAX;
    /* Counting a large table is one long silence. */
    postgres->session.patience_ms = -1;
    store_begin(store);
    int64_t version = postgres_find_version(postgres, problem);
    if (version == 0)
        problem_set(problem, 404, NULL, "The schema %s holds no gateway's data.", place->schema);
    else if (version > 0)
        store_audit(store, "The database", inventory, problem);
    if (store->failed) {
        *problem = (struct problem){0};
        refuse(&postgres->session, problem);
    }
    close_store(store);
    return !problem->status;
}
