#include "store/sqlite/vfs.h"

#include "store/sqlite/database.h"
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

/* SQLite's own routine takes less than 128 KiB at a time. */
enum { BUFFER_BYTES = 127 * 1024 };

enum { HEAD_START_BYTES = 1024 * 1024 };

/* Far more than the log can add to the file at once. */
enum { GROWTH_PAGES = 1 << 23 };

/* Follows the usual routines' own struct for a file. */
struct layer {
    sqlite3_io_methods methods; /* first, so that the file's pointer to it leads here */
    const sqlite3_io_methods *usual;
    int fd;             /* SQLite does not lend its own */
    int unsynced_bytes; /* since the disk was last set to work */
    char *buffer;
    int size;
    sqlite3_int64 offset; /* in the log, of what is held; in the database, of its end */
};

static sqlite3_vfs *usual_vfs;
static sqlite3_vfs layered_vfs;

static struct layer *layer_of(const sqlite3_file *file)
{
    return (struct layer *)file->pMethods;
}

/* The sync that follows is what makes it durable, and what reports a failure. */
static int write_through(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct layer *layer = layer_of(file);
    if (layer->unsynced_bytes >= HEAD_START_BYTES) {
        sync_file_range(layer->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        layer->unsynced_bytes = 0;
    }
    layer->unsynced_bytes += size;
    return layer->usual->xWrite(file, data, size, offset);
}

/* A failure reaches SQLite from a later call, and at the latest from the sync that commits. */
static int flush(sqlite3_file *file)
{
    struct layer *layer = layer_of(file);
    int size = layer->size;
    layer->size = 0;
    return size ? write_through(file, layer->buffer, size, layer->offset) : SQLITE_OK;
}

static int join_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct layer *layer = layer_of(file);
    bool joins = offset == layer->offset + layer->size && layer->size + size <= BUFFER_BYTES;
    int code = joins ? SQLITE_OK : flush(file);
    if (code != SQLITE_OK)
        return code;
    if (layer->size == 0)
        layer->offset = offset;
    memcpy(layer->buffer + layer->size, data, (size_t)size);
    layer->size += size;
    return SQLITE_OK;
}

static int flush_and_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    int code = flush(file);
    return code == SQLITE_OK ? layer_of(file)->usual->xRead(file, data, size, offset) : code;
}

static int flush_and_sync(sqlite3_file *file, int flags)
{
    int code = flush(file);
    layer_of(file)->unsynced_bytes = 0;
    return code == SQLITE_OK ? layer_of(file)->usual->xSync(file, flags) : code;
}

static int flush_and_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    int code = flush(file);
    return code == SQLITE_OK ? layer_of(file)->usual->xTruncate(file, size) : code;
}

static int flush_and_measure(sqlite3_file *file, sqlite3_int64 *size)
{
    int code = flush(file);
    return code == SQLITE_OK ? layer_of(file)->usual->xFileSize(file, size) : code;
}

/* Whatever is still held belongs to a transaction that was rolled back. */
static int close_file(sqlite3_file *file)
{
    struct layer *layer = layer_of(file);
    g_free(layer->buffer);
    int fd = layer->fd, code = layer->usual->xClose(file);
    /* This drops the process's locks on the file, so a connection that writes must close last. */
    if (fd >= 0)
        close(fd);
    return code;
}

static unsigned read_16(const unsigned char *bytes)
{
    return (unsigned)bytes[0] << 8 | bytes[1];
}

/* The size of the page's header if it belongs to a B-tree, by SQLite's file format; else 0. */
static unsigned tree_header_size(const unsigned char *page, sqlite3_int64 index,
                                 sqlite3_int64 file_pages)
{
    /* The first page and the pointer maps aside, the only other pages start with a page number. */
    bool may_be_number = file_pages + GROWTH_PAGES >= (sqlite3_int64)page[0] << 24;
    if (index == 0 || (index - 1) % (PAGE_SIZE / 5 + 1) == 0 || may_be_number)
        return 0;
    return page[0] == 2 || page[0] == 5 ? 12 : page[0] == 10 || page[0] == 13 ? 8 : 0;
}

static int clean_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct layer *layer = layer_of(file);
    const unsigned char *page = data;
    layer->offset = MAX(layer->offset, offset);
    unsigned header = size == PAGE_SIZE
                          ? tree_header_size(page, offset / PAGE_SIZE, layer->offset / PAGE_SIZE)
                          : 0;
    unsigned start = header ? header + 2 * read_16(page + 3) : 0;
    unsigned end = header ? read_16(page + 5) : 0;
    if (start < end && end <= PAGE_SIZE) {
        data = memcpy(layer->buffer, page, PAGE_SIZE);
        memset(layer->buffer + start, 0, end - start);
    }
    return write_through(file, data, size, offset);
}

static int open_file(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *name, sqlite3_file *file,
                     int flags, int *out_flags)
{
    int code = usual_vfs->xOpen(usual_vfs, name, file, flags, out_flags);
    if (code != SQLITE_OK || !(flags & (SQLITE_OPEN_WAL | SQLITE_OPEN_MAIN_DB)) ||
        !(flags & SQLITE_OPEN_READWRITE))
        return code;

    struct layer *layer = (struct layer *)((char *)file + usual_vfs->szOsFile);
    *layer = (struct layer){*file->pMethods, file->pMethods, .buffer = g_malloc(BUFFER_BYTES)};
    layer->fd = open(name, O_RDONLY | O_CLOEXEC);
    file->pMethods = &layer->methods;
    layer->methods.xClose = close_file;
    layer->methods.xSync = flush_and_sync;
    if (flags & SQLITE_OPEN_MAIN_DB) {
        layer->methods.xWrite = clean_write;
        return layer->usual->xFileSize(file, &layer->offset);
    }
    layer->methods.xWrite = join_write;
    layer->methods.xRead = flush_and_read;
    layer->methods.xTruncate = flush_and_truncate;
    layer->methods.xFileSize = flush_and_measure;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    usual_vfs = sqlite3_vfs_find(NULL);
    layered_vfs = *usual_vfs;
    layered_vfs.zName = "postern";
    layered_vfs.szOsFile += (int)sizeof(struct layer);
    layered_vfs.xOpen = open_file;
    sqlite3_vfs_register(&layered_vfs, 0);
}

const char *vfs_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return layered_vfs.zName;
}
