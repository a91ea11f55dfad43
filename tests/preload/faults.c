/*
 * Loaded with LD_PRELOAD, this gives the gateway a disk and a wall clock that a test controls; see
 * tests/support/faults.js. It touches only the files under FAULTS_FOLDER.
 *
 * FAULTS_CONTROL names a file that holds `struct control`, which the test changes as it goes.
 * FAULTS_TRACE, if set, names a file that gets every write, truncation, removal and sync, from
 * which the test can work out what a power cut at any moment would have left.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

struct control {
    _Atomic int64_t write_errno;
    _Atomic int64_t sync_errno;
    _Atomic int64_t hold_syncs;
    _Atomic int64_t volume_bytes; /* 0 leaves the real volume */
    _Atomic int64_t others_bytes; /* of that, what other programs have taken */
    _Atomic int64_t clock_step_s;

    /* For the test to read */
    _Atomic int64_t failures;
    _Atomic int64_t held;
};

static struct control no_faults, *control = &no_faults;
static const char *folder;
static int trace_fd = -1;

__attribute__((constructor)) static void start(void)
{
    const char *control_path = getenv("FAULTS_CONTROL"), *trace_path = getenv("FAULTS_TRACE");
    int fd = control_path ? open(control_path, O_RDWR | O_CLOEXEC) : -1;
    control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    folder = getenv("FAULTS_FOLDER");
    if (control == MAP_FAILED || !folder)
        abort();
    close(fd);
    if (trace_path)
        trace_fd = open(trace_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

/* Its name in the folder, "." for the folder itself, or NULL. Shared memory is not disk. */
static const char *name_of_path(const char *path)
{
    if (!folder || strncmp(path, folder, strlen(folder)) != 0 || strstr(path, "-shm"))
        return NULL;
    const char *rest = path + strlen(folder);
    return *rest == '/' ? rest + 1 : *rest ? NULL : ".";
}

static const char *name_of(int fd, char path[PATH_MAX])
{
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return name_of_path(path);
}

static void trace(const char *action, const char *name, off_t offset, const void *data, size_t size)
{
    if (trace_fd < 0 || !name)
        return;
    char head[PATH_MAX + 64];
    int length =
        snprintf(head, sizeof head, "%s %jd %zu %s\n", action, (intmax_t)offset, size, name);
    struct iovec parts[] = {{head, (size_t)length}, {(void *)data, size}};
    if (writev(trace_fd, parts, 2) != length + (ssize_t)size)
        abort();
}

static int fail_with(int64_t error)
{
    control->failures++;
    errno = (int)error;
    return -1;
}

static int64_t free_bytes(void)
{
    int64_t bytes = control->volume_bytes - control->others_bytes;
    DIR *entries = opendir(folder);
    if (!entries)
        return bytes;
    struct stat file;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (fstatat(dirfd(entries), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode))
            bytes -= file.st_size;
    closedir(entries);
    return bytes < 0 ? 0 : bytes;
}

static bool fits(int fd, off_t end)
{
    struct stat file;
    return !control->volume_bytes || fstat(fd, &file) != 0 || end <= file.st_size ||
           end - file.st_size <= free_bytes();
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    char path[PATH_MAX];
    const char *name = name_of(fd, path);
    int64_t error = control->write_errno;
    if (name && (error || !fits(fd, offset + (off_t)size)))
        return fail_with(error ? error : ENOSPC);
    ssize_t written = syscall(SYS_pwrite64, fd, data, size, offset);
    if (written > 0)
        trace("write", name, offset, data, (size_t)written);
    return written;
}

int ftruncate(int fd, off_t size)
{
    char path[PATH_MAX];
    trace("truncate", name_of(fd, path), size, NULL, 0);
    return (int)syscall(SYS_ftruncate, fd, size);
}

int unlink(const char *path)
{
    trace("unlink", name_of_path(path), 0, NULL, 0);
    return unlinkat(AT_FDCWD, path, 0);
}

int fsync(int fd)
{
    char path[PATH_MAX];
    const char *name = name_of(fd, path);
    if (name && control->hold_syncs) {
        control->held++;
        while (control->hold_syncs)
            usleep(1000);
    }
    int64_t error = control->sync_errno;
    if (name && error)
        return fail_with(error);
    trace("sync", name, 0, NULL, 0);
    return (int)syscall(SYS_fsync, fd);
}

int statvfs(const char *path, struct statvfs *volume)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = fstatvfs(fd, volume);
    close(fd);
    if (result == 0 && control->volume_bytes && name_of_path(path)) {
        volume->f_bsize = volume->f_frsize = 512;
        volume->f_blocks = (fsblkcnt_t)control->volume_bytes / 512;
        volume->f_bfree = volume->f_bavail = (fsblkcnt_t)free_bytes() / 512;
    }
    return result;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME)
        now->tv_sec += control->clock_step_s;
    return result;
}

int gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    struct timespec precise;
    int result = clock_gettime(CLOCK_REALTIME, &precise);
    TIMESPEC_TO_TIMEVAL(now, &precise);
    return result;
}

ssize_t pwrite64(int fd, const void *data, size_t size, off64_t offset)
{
    return pwrite(fd, data, size, offset);
}

int ftruncate64(int fd, off64_t size)
{
    return ftruncate(fd, size);
}

int fdatasync(int fd)
{
    return fsync(fd);
}
