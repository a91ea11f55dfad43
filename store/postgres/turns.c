/*
 * The writers' turns. A turn is a transaction that holds an advisory lock. It ends by appending a
 * row to `commits`, from which the next one starts, so no row is updated at every commit.
 */
#include "store/cluster.h"
#include "store/postgres/postgres.h"

#include <string.h>

#define LOCK_KEY "hashtext('postern ' || current_setting('search_path'))"
#define LOCK_TIMED_OUT "55P03"

enum { LOCK_TRIES = 12 };

/* A node that freezes in its turn would stop all the others. Ending its session undoes the turn. */
static const char evict_frozen[] =
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)"
    " WHERE locktype = 'advisory' AND granted AND classid = 0 AND objsubid = 2"
    " AND objid = " LOCK_KEY "::oid AND datname = current_database()"
    " AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '3 s'";

bool turn_take(struct postgres *postgres, void (*then)(struct postgres *postgres, void *context),
               void *context)
{
    struct session *session = &postgres->session;
    for (int tries = 0; tries < LOCK_TRIES && session_open(session); tries++) {
        if (tries)
            postgres_send(postgres, evict_frozen, VALUES(), NULL);
        postgres_send(postgres, "BEGIN ISOLATION LEVEL READ COMMITTED", VALUES(), NULL);
        postgres_send(postgres, "SET LOCAL lock_timeout = '1s'", VALUES(), NULL);
        postgres_send(postgres, "SELECT pg_advisory_xact_lock(0, " LOCK_KEY ")", VALUES(), NULL);
        then(postgres, context);
        if (session_wait(session))
            return true;
        if (strcmp(session->state, LOCK_TIMED_OUT) != 0)
            break;
    }
    sql_fail(&postgres->store, session->error);
    return false;
}

struct situation {
    PGresult *commits, *nodes;
};

static void situation_clear(struct situation *situation)
{
    g_clear_pointer(&situation->commits, PQclear);
    g_clear_pointer(&situation->nodes, PQclear);
}

static void ask_situation(struct postgres *postgres, void *context)
{
    struct situation *situation = context;
    situation_clear(situation);
    postgres_send(postgres,
                  postgres->node ? "SELECT * FROM commits WHERE position >= ? ORDER BY position"
                                 : "SELECT * FROM commits WHERE position >= ?"
                                   " ORDER BY position DESC LIMIT 1",
                  VALUES(INT(postgres->node ? postgres->last.position : 0)), &situation->commits);
    postgres_send(postgres,
                  "SELECT count(*) FILTER (WHERE id = ?1), count(*) FILTER (WHERE id <> ?1),"
                  " (SELECT written_through FROM meta) FROM nodes",
                  VALUES(INT(postgres->node)), &situation->nodes);
}

static struct commit commit_from_row(const PGresult *commits, int row)
{
    return (struct commit){result_integer(commits, row, 0), result_integer(commits, row, 1),
                           result_integer(commits, row, 2), result_integer(commits, row, 3),
                           result_integer(commits, row, 4)};
}

static const char *find_fence(const struct postgres *postgres, const struct situation *situation)
{
    if (!result_integer(situation->nodes, 0, 0))
        return "the other nodes took it for dead";
    int count = PQntuples(situation->commits);
    struct commit first = count ? commit_from_row(situation->commits, 0) : (struct commit){0};
    if (memcmp(&first, &postgres->last, sizeof first) != 0)
        return "the database has lost commits that it had confirmed";
    for (int row = 1; row < count; row++)
        if (commit_from_row(situation->commits, row).node == postgres->node)
            return "a commit went through after its connection broke";
    return NULL;
}

static void catch_up(struct postgres *postgres, const struct situation *situation)
{
    struct store *store = &postgres->store;
    for (int row = 0; row < PQntuples(situation->commits); row++) {
        struct span news = result_span(situation->commits, row, 5);
        if (row > 0 && news.size)
            g_string_append_len(postgres->incoming, news.data, (gssize)news.size);
        postgres->last = commit_from_row(situation->commits, row);
    }
    store->last_id = postgres->last.last_id;
    store->last_event = postgres->last.last_event;
    store->written_through = result_integer(situation->nodes, 0, 2);
    store->used_bytes = postgres->last.used_bytes;
    postgres->has_peers = result_integer(situation->nodes, 0, 1) > 0;
}

void turn_begin(struct postgres *postgres)
{
    struct situation situation = {0};
    postgres->wrote = false;
    g_string_truncate(postgres->outgoing, 0);
    if (!postgres->fence && turn_take(postgres, ask_situation, &situation)) {
        postgres->fence = postgres->node ? find_fence(postgres, &situation) : NULL;
        if (!postgres->fence)
            catch_up(postgres, &situation);
    }
    postgres->store.failed |= postgres->fence != NULL;
    situation_clear(&situation);
}

bool turn_commit(struct postgres *postgres)
{
    const struct store *store = &postgres->store;
    struct span news = {postgres->outgoing->str, postgres->outgoing->len};
    struct commit next = {postgres->last.position + 1, postgres->node, store->last_id,
                          store->last_event, store->used_bytes};
    bool recorded = postgres->wrote || news.size;
    if (recorded)
        postgres_send(postgres, "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)",
                      VALUES(INT(next.position), INT(next.node), INT(next.last_id),
                             INT(next.last_event), INT(next.used_bytes), BLOB(news)),
                      NULL);
    /* Notifying makes commits take turns, which these do anyway. */
    if (news.size)
        postgres_send(postgres, "SELECT pg_notify(current_schema(), ?::text)",
                      VALUES(INT(postgres->node)), NULL);
    postgres_send(postgres, "COMMIT", VALUES(), NULL);
    if (!postgres_wait(postgres))
        return false;
    if (recorded)
        postgres->last = next;
    return true;
}

bool store_has_peers(const struct store *store)
{
    return store->role == STORE_WRITER && ((const struct postgres *)store)->has_peers;
}

GString *store_outgoing_news(struct store *store)
{
    return postgres_of(store)->outgoing;
}

GString *store_incoming_news(struct store *store)
{
    return postgres_of(store)->incoming;
}

int64_t store_position(const struct store *store)
{
    return ((const struct postgres *)store)->last.position;
}

const char *store_fence(const struct store *store)
{
    return ((const struct postgres *)store)->fence;
}

void store_prune_news(struct store *store)
{
    /* From where it left off, so as not to step over rows that wait for the vacuum. */
    int64_t from = postgres_of(store)->pruned_position;
    int64_t end = SCALAR(store, "SELECT min(position) FROM nodes");
    WRITE(store, "DELETE FROM commits WHERE position >= ? AND position < ?", INT(from), INT(end));
    postgres_of(store)->pruned_position = end;
}
