#include "store/sqlite/database.h"

#include "core/clock.h"
#include "core/log.h"
#include "store/sqlite/vfs.h"

#include <string.h>
#include <unistd.h>

struct store *database_open(const char *path, int flags, struct problem *problem)
{
    /* A relative path that starts with "file:" would be read as a URI. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    sqlite3 *db = NULL;
    if (sqlite3_open_v2(absolute, &db, flags | SQLITE_OPEN_NOMUTEX, vfs_name()) != SQLITE_OK) {
        problem_set(problem, 500, NULL, "Cannot open %s: %s.", path,
                    g_strerror(sqlite3_system_errno(db)));
        sqlite3_close(db);
        return NULL;
    }
    sqlite3_extended_result_codes(db, true);
    sqlite3_busy_timeout(db, 2000);
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);

    struct store *store = g_new0(struct store, 1);
    store->db = db;
    store->statements = g_hash_table_new(NULL, NULL);
    return store;
}

void database_close(struct store *store)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, store->statements);
    for (void *statement; g_hash_table_iter_next(&each, NULL, &statement);)
        sqlite3_finalize(statement);
    g_hash_table_unref(store->statements);
    sqlite3_close(store->db);
    g_free(store->folder);
    g_free(store);
}

bool database_check(struct store *store, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (code == SQLITE_IOERR_FSYNC || code == SQLITE_IOERR_DIR_FSYNC) {
        log_error("The disk failed to sync, so what it holds is unknown. Stopping.");
        _exit(1);
    }
    if (!store->logged_ms || clock_steady_ms() - store->logged_ms >= 10 * SECOND_MS) {
        store->logged_ms = clock_steady_ms();
        log_error("The database failed: %s.", sqlite3_errmsg(store->db));
    }
    store->failed = true;
    return false;
}

sqlite3_stmt *database_query(struct store *store, const char *sql, const struct value *values)
{
    if (store->failed)
        return NULL;
    sqlite3_stmt *statement = g_hash_table_lookup(store->statements, sql);
    if (!statement) {
        if (!database_check(store, sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                      &statement, NULL)))
            return NULL;
        g_hash_table_insert(store->statements, (char *)sql, statement);
    }
    for (int index = 1; values->type; values++, index++) {
        if (values->type == SQLITE_INTEGER)
            sqlite3_bind_int64(statement, index, values->integer);
        else if (values->type == SQLITE_TEXT)
            sqlite3_bind_text(statement, index, values->data, -1, SQLITE_STATIC);
        else
            sqlite3_bind_blob64(statement, index, values->data, values->size, SQLITE_STATIC);
    }
    return statement;
}

bool database_next(struct store *store, sqlite3_stmt *rows)
{
    if (store->failed)
        return false;
    int code = sqlite3_step(rows);
    return database_check(store, code) && code == SQLITE_ROW;
}

int database_execute(struct store *store, sqlite3_stmt *statement)
{
    while (database_next(store, statement))
        continue;
    sqlite3_reset(statement);
    return store->failed ? 0 : sqlite3_changes(store->db);
}

int64_t database_scalar(struct store *store, sqlite3_stmt *rows)
{
    int64_t value = database_next(store, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return value;
}

size_t database_integers(struct store *store, sqlite3_stmt *rows, int64_t *values)
{
    size_t count = 0;
    while (database_next(store, rows))
        values[count++] = sqlite3_column_int64(rows, 0);
    sqlite3_reset(rows);
    return count;
}

void rows_release(sqlite3_stmt **rows)
{
    sqlite3_reset(*rows);
}

struct span column_span(sqlite3_stmt *rows, int column)
{
    const char *data = sqlite3_column_blob(rows, column);
    return (struct span){data, (size_t)sqlite3_column_bytes(rows, column)};
}

const char *column_text(sqlite3_stmt *rows, int column)
{
    return (const char *)sqlite3_column_text(rows, column);
}
