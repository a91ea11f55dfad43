/* The SQLite connection behind a store, and the running of statements on it. */
#pragma once

#include "store/store.h"

#include <sqlite3.h>

#define DATABASE_FILE "postern.db"
#define PAGE_SIZE 8192

struct tally_log;
struct terms;

struct store {
    sqlite3 *db;
    enum store_role role;
    char *folder;
    const uint8_t *key;
    GHashTable *statements; /* by the address of their text */
    bool failed;
    int64_t logged_ms;
    uint64_t term_seed;
    int64_t written_through; /* see queues.h; 0 until read */
    struct terms *terms;
    struct tally_log *tally_log;

    /* The writer's */
    resource_visitor *observe;
    void *observer;
    int64_t last_id;
    int64_t last_event;
    int64_t generation_start; /* the events after this one are the newest generation */
    size_t generation_size;
    size_t unwritten_size; /* roughly, the deliveries of events whose rows are yet to be written */
    int64_t last_event_ms; /* by the steady clock */
    int log_pages;
    int checkpoint_pages;
    int busy_wait_ms;
};

struct value {
    int type;
    int64_t integer;
    const void *data;
    size_t size;
};

/* A text or blob at NULL is SQL's NULL. Neither is copied. */
#define INT(number)                                                                                \
    {                                                                                              \
        .type = SQLITE_INTEGER, .integer = (number)                                                \
    }
#define TEXT(text)                                                                                 \
    {                                                                                              \
        .type = SQLITE_TEXT, .data = (text)                                                        \
    }
#define BLOB(span)                                                                                 \
    {                                                                                              \
        .type = SQLITE_BLOB, .data = (span).data, .size = (span).size                              \
    }

/* `sql` must be a constant: its address names the prepared statement. */
#define QUERY(store, sql, ...)                                                                     \
    database_query(store, sql, (struct value[]){__VA_ARGS__ __VA_OPT__(, ){0}})
#define EXECUTE(store, ...) database_execute(store, QUERY(store, __VA_ARGS__))
#define SCALAR(store, ...) database_scalar(store, QUERY(store, __VA_ARGS__))

/* Declares rows that are let go at the end of the scope; one left open would pin the log. */
#define ROWS __attribute__((cleanup(rows_release))) sqlite3_stmt *

/* Opens `path` with no statement run yet. Returns NULL with a problem. */
struct store *database_open(const char *path, int flags, struct problem *problem);
void database_close(struct store *store);

sqlite3_stmt *database_query(struct store *store, const char *sql, const struct value *values);
bool database_next(struct store *store, sqlite3_stmt *rows);

/* Returns how many rows changed. */
int database_execute(struct store *store, sqlite3_stmt *statement);

/* The first column of the first row, or 0. */
int64_t database_scalar(struct store *store, sqlite3_stmt *rows);

/* Reads the first column of each row into `values`, and returns how many there were. */
size_t database_integers(struct store *store, sqlite3_stmt *rows, int64_t *values);

/* Marks the transaction as failed if `code` is an error. */
bool database_check(struct store *store, int code);

void rows_release(sqlite3_stmt **rows);
struct span column_span(sqlite3_stmt *rows, int column);
const char *column_text(sqlite3_stmt *rows, int column);
