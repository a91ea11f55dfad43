/* The SQLite connection behind a store, and the running of statements on it. */
#pragma once

#include "store/sql/sql.h"

#include <sqlite3.h>

#define DATABASE_FILE "postern.db"
#define PAGE_SIZE 8192

struct terms;

struct sqlite {
    struct store store;
    sqlite3 *db;
    char *folder;
    GHashTable *statements; /* by the address of their text */
    uint64_t term_seed;
    struct terms *terms;

    /* The writer's */
    int log_pages;
    int checkpoint_pages;
    int busy_wait_ms;
};

static inline struct sqlite *sqlite_of(const struct store *store)
{
    return (struct sqlite *)store;
}

extern const struct driver sqlite_driver;

/* Opens `path` with no statement run yet. Returns NULL with a problem. */
struct store *database_open(const char *path, int flags, struct problem *problem);
void database_close(struct store *store);

/* Marks the transaction as failed if `code` is an error. */
bool database_check(struct store *store, int code);

/* Runs any number of statements that take no values. */
void database_run(struct store *store, const char *sql);

/* For the driver. */
struct rows *database_query(struct store *store, enum manner manner, const char *sql,
                            const struct value *values);
bool database_next(struct rows *rows);
int64_t database_integer(struct rows *rows, int column);
struct span database_bytes(struct rows *rows, int column);
const char *database_text(struct rows *rows, int column);
void database_release(struct rows *rows);
int database_write(struct store *store, enum manner manner, const char *sql,
                   const struct value *values);
