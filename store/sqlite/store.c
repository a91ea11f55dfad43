/* Opening the database, transactions, and the care of its log and file. */

#include "core/units.h"
#include "store/sql/queues.h"
#include "store/sql/resources.h"
#include "store/sqlite/schema.h"

#include "store/sqlite/terms.h"

#include <sys/statvfs.h>

enum { CHECKPOINT_PAGES = 4 * MIB / PAGE_SIZE, BUSY_PAUSE_US = 250 };

static const char new_file_settings[] =
    "PRAGMA page_size = " G_STRINGIFY(PAGE_SIZE) "; PRAGMA auto_vacuum = INCREMENTAL;";

static const char writer_settings[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "PRAGMA journal_size_limit = 16777216; PRAGMA cache_size = -4096;"
    /* Otherwise an erased payload could live on in a page that pruning once freed.
     */
    "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;";

/* Setting this hook also turns off automatic checkpoints, which would delay acknowledgements. */
static int note_log_size(void *context, sqlite3 *db G_GNUC_UNUSED, const char *name G_GNUC_UNUSED,
                         int pages)
{
    struct store *store = context;
    if (pages < sqlite_of(store)->log_pages)
        sqlite_of(store)->checkpoint_pages = CHECKPOINT_PAGES;
    sqlite_of(store)->log_pages = pages;
    return SQLITE_OK;
}

static int wait_while_busy(void *context, int tries)
{
    const struct store *store = context;
    if (tries * BUSY_PAUSE_US >= sqlite_of(store)->busy_wait_ms * 1000)
        return false;
    g_usleep(BUSY_PAUSE_US);
    return true;
}

static bool open_writer(struct store *store, const char *path, struct problem *problem)
{
    /* Opening an existing file writes nothing, so that it works on a full disk. */
    if (SCALAR(store, "PRAGMA page_count") == 0)
        database_run(store, new_file_settings);
    database_run(store, writer_settings);
    sqlite3_wal_hook(sqlite_of(store)->db, note_log_size, store);
    sqlite3_busy_handler(sqlite_of(store)->db, wait_while_busy, store);
    sqlite_of(store)->checkpoint_pages = CHECKPOINT_PAGES;
    sqlite_of(store)->busy_wait_ms = 2000;

    if (!store->failed)
        store_begin(store);
    schema_migrate(store);
    if (!resources_adopt_key(store, problem))
        return false;
    store->last_id =
        SCALAR(store, "SELECT max(last_id, (SELECT ifnull(max(id), 0) FROM events)) FROM meta");
    sqlite_of(store)->term_seed = (uint64_t)SCALAR(store, "SELECT term_seed FROM meta");
    store->last_event = store->generation_start = SCALAR(store, "SELECT max(id) FROM events");
    terms_load(store);
    if (!store_commit(store))
        return problem_set(problem, 500, NULL, "Cannot write to %s.", path);
    sqlite3_db_config(sqlite_of(store)->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

struct store *sqlite_open(const struct store_place *place, enum store_role role,
                          struct problem *problem)
{
    g_autofree char *path = g_build_filename(place->folder, DATABASE_FILE, NULL);
    bool writer = role == STORE_WRITER;
    struct store *store = database_open(
        path, writer ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, problem);
    if (!store)
        return NULL;
    store->role = role;
    store->key = place->key;
    sqlite_of(store)->folder = g_strdup(place->folder);
    if (!schema_recognize(store, path, problem) || (writer && !open_writer(store, path, problem))) {
        store_close(store);
        return NULL;
    }
    if (!writer)
        sqlite_of(store)->term_seed = (uint64_t)SCALAR(store, "SELECT term_seed FROM meta");
    return store;
}

static void close_store(struct store *store)
{
    /* Otherwise the next start would have to do it. */
    if (store->role == STORE_WRITER && sqlite_of(store)->terms && !store->failed) {
        store_begin(store);
        queues_write(store, INT64_MAX);
        store_commit(store);
    }
    terms_free(sqlite_of(store)->terms);
    database_close(store);
}

static void begin(struct store *store)
{
    EXECUTE(store, store->role == STORE_WRITER ? "BEGIN IMMEDIATE" : "BEGIN");
}

static bool commit(struct store *store)
{
    EXECUTE(store, "COMMIT");
    if (store->failed && !sqlite3_get_autocommit(sqlite_of(store)->db))
        sqlite3_exec(sqlite_of(store)->db, "ROLLBACK", NULL, NULL, NULL);
    return !store->failed;
}

/* Only the writer's connection may checkpoint: older SQLite can corrupt the log otherwise. */
static bool checkpoint(struct store *store, int mode, int wait_ms)
{
    int usual_wait_ms = sqlite_of(store)->busy_wait_ms;
    sqlite_of(store)->busy_wait_ms = wait_ms;
    int code = sqlite3_wal_checkpoint_v2(sqlite_of(store)->db, NULL, mode, NULL, NULL);
    sqlite_of(store)->busy_wait_ms = usual_wait_ms;

    if (code != SQLITE_BUSY && database_check(store, code))
        sqlite_of(store)->log_pages = 0;
    /* If a long read such as a backup is in the way, leave it alone for a while. */
    sqlite_of(store)->checkpoint_pages = sqlite_of(store)->log_pages + CHECKPOINT_PAGES;
    return code == SQLITE_OK;
}

static void tend(struct store *store)
{
    /* After a failed write, emptying the log is what can make room for the next. */
    if (store->failed || sqlite_of(store)->log_pages >= sqlite_of(store)->checkpoint_pages)
        checkpoint(store, SQLITE_CHECKPOINT_RESTART, 10);
    terms_tend(store);
}

static bool scrub(struct store *store)
{
    /* Pages are cleaned on their way into the file, but their cached copies are not. */
    sqlite3_db_release_memory(sqlite_of(store)->db);
    return checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE, 50);
}

static struct store_usage usage(struct store *store)
{
    int64_t pages = SCALAR(store, "PRAGMA page_count");
    int64_t empty_pages = SCALAR(store, "PRAGMA freelist_count");
    struct statvfs volume = {0};
    statvfs(sqlite_of(store)->folder, &volume);
    return (struct store_usage){
        .used_bytes = (pages - empty_pages) * PAGE_SIZE,
        .reusable_bytes = empty_pages * PAGE_SIZE,
        .log_bytes = (int64_t)sqlite_of(store)->log_pages * PAGE_SIZE,
        .free_bytes = (int64_t)(volume.f_bavail * volume.f_frsize),
        .volume_bytes = (int64_t)(volume.f_blocks * volume.f_frsize),
    };
}

static void shrink(struct store *store, int64_t bytes)
{
    /* Each step gives back one page. */
    ROWS rows = QUERY(store, "PRAGMA incremental_vacuum");
    for (; bytes > 0 && rows_next(rows); bytes -= PAGE_SIZE)
        continue;
}

const struct driver sqlite_driver = {
    .query = database_query,
    .next = database_next,
    .integer = database_integer,
    .bytes = database_bytes,
    .text = database_text,
    .release = database_release,
    .write = database_write,
    .close = close_store,
    .begin = begin,
    .commit = commit,
    .tend = tend,
    .scrub = scrub,
    .shrink = shrink,
    .usage = usage,
    .find_keyed_event = terms_find_keyed_event,
    .index = terms_add,
    .unindex = terms_prune,
    .find_events = terms_find,
};
