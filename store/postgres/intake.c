/* Moving a SQLite database into PostgreSQL, table by table, in one transaction. */
#include "core/units.h"
#include "store/cluster.h"
#include "store/postgres/postgres.h"
#include "store/sql/events.h"

#include <inttypes.h>

enum { WAIT_EVERY_BYTES = 4 * MIB, ROW_BYTES = 100 };

/* The rest of SQLite's tables are its index, which PostgreSQL builds for itself. */
static const char *const tables[] = {"meta",    "resources", "events",     "payloads",
                                     "pending", "tallies",   "deliveries", "attempts",
                                     "storms",  "manifests", "pins"};

struct copy {
    struct store *from;
    struct postgres *to;
    void (*progress)(const char *table, int64_t rows);
};

/* A statement is known by its address, which must therefore last. */
static const char *statement(const char *before, const char *table, const char *after)
{
    g_autofree char *text = g_strconcat(before, table, after, NULL);
    return g_intern_string(text);
}

/* Leaves a value of the right type for each column, and returns the INSERT that takes them. */
static const char *describe(struct postgres *to, const char *table, struct value *values)
{
    PGresult *shape = NULL;
    postgres_send(to, statement("SELECT * FROM ", table, " LIMIT 0"), VALUES(), &shape);
    postgres_wait(to);
    g_autoptr(GString) list = g_string_new(" VALUES (");
    for (int i = 0; i < PQnfields(shape); i++) {
        values[i].type = PQftype(shape, i) == TYPE_BYTES ? VALUE_BLOB : VALUE_INTEGER;
        g_string_append(list, i ? ", ?" : "?");
    }
    PQclear(shape);
    return statement("INSERT INTO ", table, g_string_append_c(list, ')')->str);
}

static size_t read_row(struct rows *rows, struct value *values)
{
    size_t bytes = ROW_BYTES;
    for (int i = 0; values[i].type; i++) {
        if (values[i].type == VALUE_INTEGER) {
            values[i].integer = column_integer(rows, i);
            continue;
        }
        struct span span = column_span(rows, i);
        /* Only as text does something empty differ from NULL. */
        values[i].data = span.data ? span.data : column_text(rows, i);
        values[i].size = span.size;
        bytes += span.size;
    }
    return bytes;
}

static void copy_table(const struct copy *copy, const char *table)
{
    struct store *to = &copy->to->store;
    struct value values[PARAMETERS_MAX + 1] = {0};
    const char *insert = describe(copy->to, table, values);
    WRITE(to, statement("DELETE FROM ", table, ""));
    ROWS rows = QUERY(copy->from, statement("SELECT * FROM ", table, ""));
    size_t unsent_bytes = 0;
    for (int64_t count = 1; !to->failed && rows_next(rows); count++) {
        unsent_bytes += read_row(rows, values);
        sql_write(to, GATHERED, insert, values);
        if (unsent_bytes < WAIT_EVERY_BYTES)
            continue;
        unsent_bytes = 0;
        postgres_wait(copy->to);
        copy->progress(table, count);
    }
}

static bool agree(const struct copy *copy, const char *sql, const char *what,
                  struct problem *problem)
{
    int64_t there = SCALAR(copy->from, sql), here = SCALAR(&copy->to->store, sql);
    return there == here || copy->to->store.failed ||
           problem_set(problem, 500, NULL,
                       "The copy of %s has %" PRId64 " where the folder has %" PRId64
                       ". Nothing was moved.",
                       what, here, there);
}

static bool copy_all(const struct copy *copy, struct problem *problem)
{
    static const char payload_bytes[] = "SELECT sum(length(body)) FROM payloads";
    struct store *to = &copy->to->store;
    if (SCALAR(to, "SELECT count(*) FROM nodes"))
        return problem_set(problem, 409, NULL, "Nodes are using that database. Stop them first.");
    if (SCALAR(to, "SELECT max(id) FROM events") ||
        SCALAR(to, "SELECT count(*) FROM resources WHERE kind <> ?", INT(RESOURCE_SETTINGS)))
        return problem_set(problem, 409, NULL,
                           "That database has a gateway's data already. Choose another, or another "
                           "--database-schema.");
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        copy_table(copy, tables[i]);
        if (!agree(copy, statement("SELECT count(*) FROM ", tables[i], ""), tables[i], problem))
            return false;
    }
    to->last_id = MAX(to->last_id, copy->from->last_id);
    to->last_event = copy->from->last_event;
    to->used_bytes = SCALAR(copy->from, payload_bytes) +
                     SCALAR(copy->from, "SELECT count(*) FROM events") * EVENT_BYTES;
    return agree(copy, payload_bytes, "the payloads' bytes", problem) &&
           (!copy->from->failed || problem_set(problem, 500, NULL, "The folder cannot be read."));
}

bool store_take_in(const struct store_place *place,
                   void (*progress)(const char *table, int64_t rows), struct problem *problem)
{
    struct store_place folder = {place->folder, .key = place->key};
    struct store *from = store_open(&folder, STORE_WRITER, problem);
    struct store *to = from ? store_open(place, STORE_WRITER, problem) : NULL;
    bool moved = false;
    if (to) {
        /* Counting a large table is one long silence. */
        postgres_of(to)->session.patience_ms = -1;
        store_begin(to);
        moved = copy_all(&(struct copy){from, postgres_of(to), progress}, problem) &&
                (store_commit(to) || problem_set(problem, 503, NULL, "The database failed: %s.",
                                                 postgres_of(to)->session.error));
        store_close(to);
    }
    if (from)
        store_close(from);
    return moved;
}
