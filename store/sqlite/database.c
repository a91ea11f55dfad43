#include "store/sqlite/database.h"

#include "core/log.h"
#include "store/sql/tally_log.h"
#include "store/sqlite/vfs.h"

#include <unistd.h>

struct statement {
    struct rows rows;
    sqlite3_stmt *handle;
};

static sqlite3_stmt *handle_of(struct rows *rows)
{
    return ((struct statement *)rows)->handle;
}

static void statement_free(void *statement)
{
    sqlite3_finalize(handle_of(statement));
    g_free(statement);
}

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

    struct sqlite *sqlite = g_new(struct sqlite, 1);
    *sqlite =
        (struct sqlite){store_head(&sqlite_driver, STORE_READER, NULL), db,
                        .statements = g_hash_table_new_full(NULL, NULL, NULL, statement_free)};
    return &sqlite->store;
}

void database_close(struct store *store)
{
    struct sqlite *sqlite = sqlite_of(store);
    tally_log_free(store->tally_log);
    g_hash_table_unref(sqlite->statements);
    sqlite3_close(sqlite->db);
    g_free(sqlite->folder);
    g_free(sqlite);
}

bool database_check(struct store *store, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    if (code == SQLITE_IOERR_FSYNC || code == SQLITE_IOERR_DIR_FSYNC) {
        log_error("The disk failed to sync, so what it holds is unknown. Stopping.");
        _exit(1);
    }
    sql_fail(store, sqlite3_errmsg(sqlite_of(store)->db));
    return false;
}

void database_run(struct store *store, const char *sql)
{
    database_check(store, sqlite3_exec(sqlite_of(store)->db, sql, NULL, NULL, NULL));
}

static struct statement *prepare(struct sqlite *sqlite, const char *sql)
{
    struct statement statement = {{&sqlite->store}, NULL};
    if (!database_check(&sqlite->store,
                        sqlite3_prepare_v3(sqlite->db, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                           &statement.handle, NULL)))
        return NULL;
    struct statement *kept = g_memdup2(&statement, sizeof statement);
    g_hash_table_insert(sqlite->statements, (char *)sql, kept);
    return kept;
}

struct rows *database_query(struct store *store, enum manner manner G_GNUC_UNUSED, const char *sql,
                            const struct value *values)
{
    struct statement *statement = g_hash_table_lookup(sqlite_of(store)->statements, sql);
    if (!statement)
        statement = prepare(sqlite_of(store), sql);
    for (int index = 1; statement && values->type; values++, index++) {
        if (values->type == VALUE_INTEGER)
            sqlite3_bind_int64(statement->handle, index, values->integer);
        else if (values->type == VALUE_TEXT)
            sqlite3_bind_text(statement->handle, index, values->data, -1, SQLITE_STATIC);
        else
            sqlite3_bind_blob64(statement->handle, index, values->data, values->size,
                                SQLITE_STATIC);
    }
    return (struct rows *)statement;
}

bool database_next(struct rows *rows)
{
    int code = sqlite3_step(handle_of(rows));
    return database_check(rows->store, code) && code == SQLITE_ROW;
}

int database_write(struct store *store, enum manner manner, const char *sql,
                   const struct value *values)
{
    ROWS rows = database_query(store, manner, sql, values);
    while (rows && database_next(rows))
        continue;
    return store->failed ? 0 : sqlite3_changes(sqlite_of(store)->db);
}

void database_release(struct rows *rows)
{
    sqlite3_reset(handle_of(rows));
}

int64_t database_integer(struct rows *rows, int column)
{
    return sqlite3_column_int64(handle_of(rows), column);
}

struct span database_bytes(struct rows *rows, int column)
{
    const char *data = sqlite3_column_blob(handle_of(rows), column);
    return (struct span){data, (size_t)sqlite3_column_bytes(handle_of(rows), column)};
}

const char *database_text(struct rows *rows, int column)
{
    return (const char *)sqlite3_column_text(handle_of(rows), column);
}
