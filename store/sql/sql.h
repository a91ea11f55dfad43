/*
 * What the two databases have in common. The files in this folder implement store.h in SQL that
 * both accept, and a driver runs it and supplies what differs.
 *
 * A statement's text must be a constant, since its address names the prepared statement. Its
 * parameters are written ? or ?N. After a failure, queries have no rows and writes change nothing.
 */
#pragma once

#include "store/store.h"

struct value {
    enum { VALUE_END, VALUE_INTEGER, VALUE_TEXT, VALUE_BLOB } type;
    int64_t integer;
    const void *data;
    size_t size;
};

/* The head of a driver's own struct for a query's result. */
struct rows {
    struct store *store;
};

/* How a statement is run. All are the same to SQLite, which has no round trips to save. */
enum manner {
    AT_ONCE,
    STREAMING, /* a query that the caller may leave long before its end */
    RECALLING, /* a query for a few rows at most, which may have been foreseen or asked before */
    DEFERRED,  /* a write whose count of rows is not needed */
    /*
     * An INSERT of one row of VALUES, or a DELETE with a WHERE, that counts as changing one row. It
     * may be sent along with others, deletes first. The caller must forget what it outdates.
     */
    GATHERED,
};

/* What events are indexed by. These numbers are stored. */
enum term_kind { TERM_TENANT, TERM_TYPE, TERM_KEY, TERM_ROUTE, TERM_IDEMPOTENCY, TERM_KINDS };

struct id_range {
    int64_t low, high; /* inclusive */
    bool ascending;
};

struct driver {
    struct rows *(*query)(struct store *store, enum manner manner, const char *sql,
                          const struct value *values);
    bool (*next)(struct rows *rows);
    int64_t (*integer)(struct rows *rows, int column);
    struct span (*bytes)(struct rows *rows, int column);
    const char *(*text)(struct rows *rows, int column);
    void (*release)(struct rows *rows);
    int (*write)(struct store *store, enum manner manner, const char *sql,
                 const struct value *values);

    /*
     * Only for a database across a network. The first two take a RECALLING query. Forgetting NULL
     * frees all that has been recalled, of which no rows may be open.
     */
    void (*foresee)(struct store *store, const char *sql, const struct value *values);
    void (*forget)(struct store *store, const char *sql, const struct value *values);
    void (*foresee_key)(struct store *store, const char *tenant, const char *idempotency_key);

    /* As in store.h. The three after `commit` are optional. */
    void (*close)(struct store *store);
    void (*begin)(struct store *store);
    bool (*commit)(struct store *store);
    void (*tend)(struct store *store);
    bool (*scrub)(struct store *store);
    void (*shrink)(struct store *store, int64_t bytes);
    struct store_usage (*usage)(struct store *store);
    struct event *(*find_keyed_event)(struct store *store, const char *tenant,
                                      const char *idempotency_key, int64_t since_ms);

    /* The index of events: told of each that is added, and of a range that has been deleted. */
    void (*index)(struct store *store, const struct event *event);
    void (*unindex)(struct store *store, int64_t first, int64_t last);

    /*
     * Lists, in order, up to `limit` ids that may have this tenant, type or key, or (as an integer)
     * this route. Route 0 stands for having none.
     */
    size_t (*find_events)(struct store *store, enum term_kind kind, struct value wanted,
                          struct id_range range, int64_t *ids, size_t limit);
};

/* The head of a driver's own struct. */
struct store {
    const struct driver *driver;
    enum store_role role;
    const uint8_t *key;
    bool failed;
    int64_t logged_ms;
    int64_t written_through; /* see queues.h; 0 until read */
    struct tally_log *tally_log;

    /* The writer's */
    resource_visitor *observe;
    void *observer;
    int64_t last_id;
    bool gave_id; /* to a resource, in this transaction */
    int64_t last_event;
    int64_t used_bytes;       /* roughly; kept only by a driver that cannot measure it */
    int64_t generation_start; /* the events after this one are the newest generation */
    size_t generation_size;
    int64_t generation_ms; /* when it began, by the steady clock */
    size_t unwritten_size; /* roughly, the deliveries of events whose rows are yet to be written */
    int64_t last_event_ms; /* by the steady clock */
};

/* clang-format off */

/* A text or blob at NULL is SQL's NULL. */
#define INT(number) {.type = VALUE_INTEGER, .integer = (number)}
#define TEXT(text) {.type = VALUE_TEXT, .data = (text)}
#define BLOB(span) {.type = VALUE_BLOB, .data = (span).data, .size = (span).size}
#define VALUES(...) (struct value[]){__VA_ARGS__ __VA_OPT__(,) {0}}

#define QUERY(store, sql, ...) sql_query(store, AT_ONCE, sql, VALUES(__VA_ARGS__))
#define STREAM(store, sql, ...) sql_query(store, STREAMING, sql, VALUES(__VA_ARGS__))
#define RECALL(store, sql, ...) sql_query(store, RECALLING, sql, VALUES(__VA_ARGS__))
#define SCALAR(store, ...) rows_scalar(QUERY(store, __VA_ARGS__))

/* These return how many rows changed, but for WRITE. */
#define EXECUTE(store, sql, ...) sql_write(store, AT_ONCE, sql, VALUES(__VA_ARGS__))
#define WRITE(store, sql, ...) (void)sql_write(store, DEFERRED, sql, VALUES(__VA_ARGS__))
#define GATHER(store, sql, ...) sql_write(store, GATHERED, sql, VALUES(__VA_ARGS__))

#define HINT(store, hint, sql, ...)                                                                \
    (sql_is_remote(store) ? (store)->driver->hint(store, sql, VALUES(__VA_ARGS__)) : (void)0)
#define FORESEE(store, ...) HINT(store, foresee, __VA_ARGS__)
#define FORGET(store, ...) HINT(store, forget, __VA_ARGS__)

/* Declares rows that are let go at the end of the scope; one left open would pin SQLite's log. */
#define ROWS __attribute__((cleanup(rows_release))) struct rows *

/* clang-format on */

static inline bool sql_is_remote(const struct store *store)
{
    return store->driver->foresee != NULL;
}

/* Each returns NULL with a problem. */
struct store *sqlite_open(const struct store_place *place, enum store_role role,
                          struct problem *problem);
struct store *postgres_open(const struct store_place *place, enum store_role role,
                            struct problem *problem);

/* For a driver: the head of a new store. */
struct store store_head(const struct driver *driver, enum store_role role, const uint8_t *key);

/* Marks the transaction as failed, and logs why unless that has just been done. */
void sql_fail(struct store *store, const char *reason);

struct rows *sql_query(struct store *store, enum manner manner, const char *sql,
                       const struct value *values);
int sql_write(struct store *store, enum manner manner, const char *sql, const struct value *values);

bool rows_next(struct rows *rows);

/* Lets go of the rows, if any, and sets them to NULL. */
void rows_release(struct rows **rows);

/* These let go of the rows. The first column of the first row, or 0. */
int64_t rows_scalar(struct rows *rows);

/* Reads the first column of each row into `values`, and returns how many there were. */
size_t rows_integers(struct rows *rows, int64_t *values);

static inline int64_t column_integer(struct rows *rows, int column)
{
    return rows->store->driver->integer(rows, column);
}

static inline struct span column_span(struct rows *rows, int column)
{
    return rows->store->driver->bytes(rows, column);
}

static inline const char *column_text(struct rows *rows, int column)
{
    return rows->store->driver->text(rows, column);
}
