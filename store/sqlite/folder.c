#include "store/folder.h"

#include "store/sqlite/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPY_STEP_PAGES = 1024 };

static bool fail_with_errno(struct problem *problem, const char *action, const char *path)
{
    return problem_set(problem, 500, NULL, "Cannot %s %s: %s.", action, path, g_strerror(errno));
}

/* Makes the names in the folder that holds `path` survive a power cut. */
static bool sync_parent(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = fd >= 0 && fsync(fd) == 0;
    if (fd >= 0)
        close(fd);
    return synced;
}

int folder_lock(const char *folder, struct problem *problem)
{
    bool existed = g_file_test(folder, G_FILE_TEST_IS_DIR);
    if (!existed && (g_mkdir_with_parents(folder, 0700) != 0 || !sync_parent(folder))) {
        fail_with_errno(problem, "create the data folder", folder);
        return -1;
    }
    /* Not the database itself: closing any descriptor of that would drop SQLite's locks. */
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0) {
        fail_with_errno(problem, "open", path);
    } else if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        problem_set(problem, 500, NULL,
                    "The data folder %s is in use by another Postern process. Stop that one, or "
                    "choose another folder with --data.",
                    folder);
        close(fd);
        fd = -1;
    }
    return fd;
}

bool folder_holds_the_data(const char *folder, struct problem *problem)
{
    g_autofree char *mark = g_build_filename(folder, NODE_FILE, NULL);
    return !g_file_test(mark, G_FILE_TEST_EXISTS) ||
           problem_set(problem, 409, NULL,
                       "The folder %s is a node's, whose data is in PostgreSQL: serve and check "
                       "with --database, and back up with PostgreSQL's tools. To use SQLite here "
                       "instead, delete %s.",
                       folder, mark);
}

/* Opens a data folder or a snapshot for reading, in one transaction that lasts until it closes. */
static struct store *open_source(const char *path, struct problem *problem)
{
    g_autofree char *file = g_file_test(path, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(path, DATABASE_FILE, NULL)
                                : g_strdup(path);
    struct store *store = database_open(file, SQLITE_OPEN_READONLY, problem);
    if (!store)
        return NULL;
    EXECUTE(store, "BEGIN");
    if (schema_recognize(store, file, problem) &&
        (SCALAR(store, "PRAGMA user_version") ||
         problem_set(problem, 500, NULL, "%s is empty, and not a Postern database.", file)))
        return store;
    database_close(store);
    return NULL;
}

/* Copies into `partial`, which is to become `file`. */
static bool copy_pages(struct store *from, const char *partial, const char *file,
                       const atomic_bool *cancelled, struct problem *problem)
{
    struct store *to = database_open(partial, SQLITE_OPEN_READWRITE, problem);
    if (!to)
        return false;
    sqlite3_exec(sqlite_of(to)->db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL", NULL,
                 NULL, NULL);

    /* The source's transaction is held throughout, so writes to it do not restart the copy. */
    sqlite3_backup *backup =
        sqlite3_backup_init(sqlite_of(to)->db, "main", sqlite_of(from)->db, "main");
    int code = backup ? SQLITE_OK : SQLITE_ERROR;
    while (code == SQLITE_OK)
        code = cancelled && *cancelled ? SQLITE_INTERRUPT
                                       : sqlite3_backup_step(backup, COPY_STEP_PAGES);
    sqlite3_backup_finish(backup);

    /* Out of WAL mode a snapshot is one file, which can be read on a read-only disk. */
    if (code == SQLITE_DONE)
        code = sqlite3_exec(sqlite_of(to)->db, "PRAGMA user_version; PRAGMA journal_mode = DELETE",
                            NULL, NULL, NULL);
    database_close(to);
    return code == SQLITE_OK ||
           problem_set(problem, 500, NULL, "Cannot write %s: %s.", file, sqlite3_errstr(code));
}

bool folder_backup(const char *folder, const char *file, const atomic_bool *cancelled,
                   struct problem *problem)
{
    if (g_file_test(file, G_FILE_TEST_EXISTS))
        return problem_set(problem, 500, NULL, "%s exists already, and was left as it is.", file);
    struct store *from = open_source(folder, problem);
    if (!from)
        return false;

    g_autofree char *partial = g_strconcat(file, ".partial-XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_RDWR | O_CLOEXEC, 0600);
    bool copied = fd < 0 ? fail_with_errno(problem, "create", file)
                         : close(fd) == 0 && copy_pages(from, partial, file, cancelled, problem);
    database_close(from);
    if (copied && (rename(partial, file) != 0 || !sync_parent(file)))
        copied = fail_with_errno(problem, "create", file);
    unlink(partial);
    return copied;
}

bool folder_restore(const char *file, const char *folder, struct problem *problem)
{
    struct inventory inventory;
    if (!folder_check(file, &inventory, problem))
        return false;
    int lock = folder_lock(folder, problem);
    if (lock < 0)
        return false;

    /* A log left from another database would be played into this one. */
    g_autofree char *path = g_build_filename(folder, DATABASE_FILE, NULL);
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    bool restored =
        g_file_test(path, G_FILE_TEST_EXISTS) || g_file_test(log, G_FILE_TEST_EXISTS)
            ? problem_set(problem, 500, NULL,
                          "%s has a database already. Restore into a new folder.", folder)
            : folder_backup(file, path, NULL, problem);
    close(lock);
    return restored;
}

static bool check_pages(struct store *store, const char *path, struct problem *problem)
{
    ROWS rows = QUERY(store, "PRAGMA integrity_check(1)");
    const char *verdict = rows_next(rows) ? column_text(rows, 0) : "unreadable pages";
    return strcmp(verdict, "ok") == 0 ||
           problem_set(problem, 500, NULL, "%s is damaged: %s.", path, verdict);
}

/* Those that are encrypted cannot be judged without the key. */
static bool check_subscriptions(struct store *store, const char *path, struct problem *problem)
{
    int64_t garbled = SCALAR(store,
                             "SELECT count(*) FROM resources WHERE kind = ? AND NOT sealed"
                             " AND NOT json_valid(CAST(document AS TEXT))",
                             INT(RESOURCE_SUBSCRIPTION));
    return !garbled ||
           problem_set(problem, 500, NULL,
                       "%s is damaged: %" PRId64 " subscriptions cannot be read.", path, garbled);
}

bool folder_check(const char *path, struct inventory *inventory, struct problem *problem)
{
    struct store *store = open_source(path, problem);
    if (!store)
        return false;
    bool sound = check_pages(store, path, problem) && check_subscriptions(store, path, problem) &&
                 store_audit(store, path, inventory, problem);
    database_close(store);
    return sound;
}
