/* Opening the database, transactions, and the care of its log and file. */
#include "core/clock.h"
#include "core/id.h"
#include "core/units.h"
#include "store/sqlite/queues.h"
#include "store/sqlite/resources.h"
#include "store/sqlite/schema.h"
#include "store/sqlite/tally_log.h"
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
    if (pages < store->log_pages)
        store->checkpoint_pages = CHECKPOINT_PAGES;
    store->log_pages = pages;
    return SQLITE_OK;
}

static int wait_while_busy(void *context, int tries)
{
    const struct store *store = context;
    if (tries * BUSY_PAUSE_US >= store->busy_wait_ms * 1000)
        return false;
    g_usleep(BUSY_PAUSE_US);
    return true;
}

static bool open_writer(struct store *store, const char *path, struct problem *problem)
{
    /* Opening an existing file writes nothing, so that it works on a full disk. */
    if (SCALAR(store, "PRAGMA page_count") == 0)
        database_check(store, sqlite3_exec(store->db, new_file_settings, NULL, NULL, NULL));
    database_check(store, sqlite3_exec(store->db, writer_settings, NULL, NULL, NULL));
    sqlite3_wal_hook(store->db, note_log_size, store);
    sqlite3_busy_handler(store->db, wait_while_busy, store);
    store->checkpoint_pages = CHECKPOINT_PAGES;
    store->busy_wait_ms = 2000;

    if (!store->failed)
        store_begin(store);
    schema_migrate(store);
    if (!resources_adopt_key(store, problem))
        return false;
    store->last_id =
        SCALAR(store, "SELECT max(last_id, (SELECT ifnull(max(id), 0) FROM events)) FROM meta");
    store->term_seed = (uint64_t)SCALAR(store, "SELECT term_seed FROM meta");
    store->last_event = store->generation_start = SCALAR(store, "SELECT max(id) FROM events");
    terms_load(store);
    if (!store_commit(store))
        return problem_set(problem, 500, NULL, "Cannot write to %s.", path);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

struct store *store_open(const char *folder, enum store_role role, const uint8_t *key,
                         struct problem *problem)
{
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE, NULL);
    bool writer = role == STORE_WRITER;
    struct store *store = database_open(
        path, writer ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, problem);
    if (!store)
        return NULL;
    store->role = role;
    store->folder = g_strdup(folder);
    store->key = key;
    store->tally_log = tally_log_new();
    if (!schema_recognize(store, path, problem) || (writer && !open_writer(store, path, problem))) {
        store_close(store);
        return NULL;
    }
    if (!writer)
        store->term_seed = (uint64_t)SCALAR(store, "SELECT term_seed FROM meta");
    return store;
}

void store_close(struct store *store)
{
    /* Otherwise the next start would have to do it. */
    if (store->role == STORE_WRITER && store->terms && !store->failed) {
        store_begin(store);
        queues_write(store, INT64_MAX);
        store_commit(store);
    }
    terms_free(store->terms);
    tally_log_free(store->tally_log);
    database_close(store);
}

void store_begin(struct store *store)
{
    store->failed = false;
    store->written_through = 0;
    EXECUTE(store, store->role == STORE_WRITER ? "BEGIN IMMEDIATE" : "BEGIN");
}

bool store_commit(struct store *store)
{
    if (store->role == STORE_WRITER) {
        queues_tend(store);
        tally_log_tend(store);
    }
    EXECUTE(store, "COMMIT");
    if (store->failed)
        tally_log_forget(store->tally_log);
    if (store->failed && !sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return !store->failed;
}

int64_t store_new_id(struct store *store)
{
    store->last_id = id_after(store->last_id, clock_wall_ms());
    resources_keep_last_id(store);
    return store->last_id;
}

/* Only the writer's connection may checkpoint: older SQLite can corrupt the log otherwise. */
static bool checkpoint(struct store *store, int mode, int wait_ms)
{
    int usual_wait_ms = store->busy_wait_ms;
    store->busy_wait_ms = wait_ms;
    int code = sqlite3_wal_checkpoint_v2(store->db, NULL, mode, NULL, NULL);
    store->busy_wait_ms = usual_wait_ms;

    if (code != SQLITE_BUSY && database_check(store, code))
        store->log_pages = 0;
    /* If a long read such as a backup is in the way, leave it alone for a while. */
    store->checkpoint_pages = store->log_pages + CHECKPOINT_PAGES;
    return code == SQLITE_OK;
}

void store_tend(struct store *store)
{
    /* After a failed write, emptying the log is what can make room for the next. */
    if (store->failed || store->log_pages >= store->checkpoint_pages)
        checkpoint(store, SQLITE_CHECKPOINT_RESTART, 10);
    terms_tend(store);
}

bool store_scrub(struct store *store)
{
    /* Pages are cleaned on their way into the file, but their cached copies are not. */
    sqlite3_db_release_memory(store->db);
    return checkpoint(store, SQLITE_CHECKPOINT_TRUNCATE, 50);
}

struct store_usage store_usage(struct store *store)
{
    int64_t pages = SCALAR(store, "PRAGMA page_count");
    int64_t empty_pages = SCALAR(store, "PRAGMA freelist_count");
    struct statvfs volume = {0};
    statvfs(store->folder, &volume);
    return (struct store_usage){
        .used_bytes = (pages - empty_pages) * PAGE_SIZE,
        .reusable_bytes = empty_pages * PAGE_SIZE,
        .log_bytes = (int64_t)store->log_pages * PAGE_SIZE,
        .free_bytes = (int64_t)(volume.f_bavail * volume.f_frsize),
        .volume_bytes = (int64_t)(volume.f_blocks * volume.f_frsize),
    };
}

void store_shrink(struct store *store, int64_t bytes)
{
    /* Each step gives back one page. */
    ROWS rows = QUERY(store, "PRAGMA incremental_vacuum");
    for (; bytes > 0 && database_next(store, rows); bytes -= PAGE_SIZE)
        continue;
}
