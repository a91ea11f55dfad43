#include "store/sqlite/vfs.h"

#include <glib.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>

/* SQLite's own routine takes less than 128 KiB at a time. */
enum { BUFFER_BYTES = 127 * 1024 };

/* Follows the usual routines' own struct for the log. */
struct joiner {
    sqlite3_io_methods methods; /* first, so that the file's pointer to it leads here */
    const sqlite3_io_methods *usual;
    char *buffer;
    int size;
    sqlite3_int64 offset;
};

static sqlite3_vfs *usual_vfs;
static sqlite3_vfs joining_vfs;

static struct joiner *joiner_of(const sqlite3_file *file)
{
    return (struct joiner *)file->pMethods;
}

/* A failure reaches SQLite from a later call, and at the latest from the sync that commits. */
static int flush(sqlite3_file *file)
{
    struct joiner *joiner = joiner_of(file);
    int size = joiner->size;
    joiner->size = 0;
    return size ? joiner->usual->xWrite(file, joiner->buffer, size, joiner->offset) : SQLITE_OK;
}

static int join_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct joiner *joiner = joiner_of(file);
    bool joins = offset == joiner->offset + joiner->size && joiner->size + size <= BUFFER_BYTES;
    int code = joins ? SQLITE_OK : flush(file);
    if (code != SQLITE_OK)
        return code;
    if (joiner->size == 0)
        joiner->offset = offset;
    memcpy(joiner->buffer + joiner->size, data, (size_t)size);
    joiner->size += size;
    return SQLITE_OK;
}

static int flush_and_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    int code = flush(file);
    return code == SQLITE_OK ? joiner_of(file)->usual->xRead(file, data, size, offset) : code;
}

static int flush_and_sync(sqlite3_file *file, int flags)
{
    int code = flush(file);
    return code == SQLITE_OK ? joiner_of(file)->usual->xSync(file, flags) : code;
}

static int flush_and_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    int code = flush(file);
    return code == SQLITE_OK ? joiner_of(file)->usual->xTruncate(file, size) : code;
}

static int flush_and_measure(sqlite3_file *file, sqlite3_int64 *size)
{
    int code = flush(file);
    return code == SQLITE_OK ? joiner_of(file)->usual->xFileSize(file, size) : code;
}

/* Whatever is still held belongs to a transaction that was rolled back. */
static int close_file(sqlite3_file *file)
{
    struct joiner *joiner = joiner_of(file);
    g_free(joiner->buffer);
    return joiner->usual->xClose(file);
}

static int open_file(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *name, sqlite3_file *file,
                     int flags, int *out_flags)
{
    int code = usual_vfs->xOpen(usual_vfs, name, file, flags, out_flags);
    if (code != SQLITE_OK || !(flags & SQLITE_OPEN_WAL))
        return code;

    struct joiner *joiner = (struct joiner *)((char *)file + usual_vfs->szOsFile);
    *joiner = (struct joiner){*file->pMethods, file->pMethods, .buffer = g_malloc(BUFFER_BYTES)};
    joiner->methods.xWrite = join_write;
    joiner->methods.xRead = flush_and_read;
    joiner->methods.xSync = flush_and_sync;
    joiner->methods.xTruncate = flush_and_truncate;
    joiner->methods.xFileSize = flush_and_measure;
    joiner->methods.xClose = close_file;
    file->pMethods = &joiner->methods;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    usual_vfs = sqlite3_vfs_find(NULL);
    joining_vfs = *usual_vfs;
    joining_vfs.zName = "postern";
    joining_vfs.szOsFile += (int)sizeof(struct joiner);
    joining_vfs.xOpen = open_file;
    sqlite3_vfs_register(&joining_vfs, 0);
}

const char *vfs_joining_writes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return joining_vfs.zName;
}
