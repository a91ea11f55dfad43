#include "app/snapshots.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/thread.h"
#include "store/folder.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_PATTERN "postern-????????T?????????Z.db"

struct snapshots {
    const char *data_folder;
    const struct snapshot_options *options;
    pthread_t thread;
    atomic_bool stopping;
    int bell;
};

static gint newest_first(gconstpointer a, gconstpointer b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static GPtrArray *list_files(const char *folder, const char *pattern)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_pattern_match_simple(pattern, name))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, newest_first);
    return paths;
}

static void delete_partial_files(const char *folder)
{
    g_autoptr(GPtrArray) paths = list_files(folder, NAME_PATTERN ".partial-*");
    for (guint i = 0; i < paths->len; i++)
        unlink(paths->pdata[i]);
}

/* After the clock has gone back, the `latest` does not have the highest name. */
static void rotate(const struct snapshot_options *options, const char *latest)
{
    g_autoptr(GPtrArray) paths = list_files(options->folder, NAME_PATTERN);
    int64_t kept = 1;
    for (guint i = 0; i < paths->len; i++)
        if (strcmp(paths->pdata[i], latest) != 0 && ++kept > options->keep)
            unlink(paths->pdata[i]);
}

static bool take_snapshot(struct snapshots *snapshots)
{
    const struct snapshot_options *options = snapshots->options;
    char now[TIME_TEXT_SIZE];
    g_auto(GStrv) digits = g_strsplit_set(time_format(clock_wall_ms(), now), "-:.", -1);
    g_autofree char *stamp = g_strjoinv("", digits);
    g_autofree char *name = g_strdup_printf("postern-%s.db", stamp);
    g_autofree char *path = g_build_filename(options->folder, name, NULL);

    struct problem problem;
    if (!folder_backup(snapshots->data_folder, path, &snapshots->stopping, &problem)) {
        if (!snapshots->stopping)
            log_error("No snapshot was made. %s", problem.detail);
        return false;
    }
    /* Only now, so that a failure never costs a good one. */
    rotate(options, path);
    return true;
}

/* So that restarts neither put off the next snapshot nor rotate the older ones away. */
static int64_t first_wait_ms(const struct snapshot_options *options)
{
    g_autoptr(GPtrArray) paths = list_files(options->folder, NAME_PATTERN);
    struct stat newest;
    if (paths->len == 0 || stat(paths->pdata[0], &newest) != 0)
        return 0;
    return CLAMP(newest.st_mtime * SECOND_MS + options->every_ms - clock_wall_ms(), 0,
                 options->every_ms);
}

static void run(void *argument)
{
    struct snapshots *snapshots = argument;
    const struct snapshot_options *options = snapshots->options;
    delete_partial_files(options->folder);
    for (int64_t wait_ms = first_wait_ms(options); !snapshots->stopping;) {
        if (poll(&(struct pollfd){.fd = snapshots->bell, .events = POLLIN}, 1, (int)wait_ms) == 0)
            wait_ms = take_snapshot(snapshots) ? options->every_ms
                                               : MIN(options->every_ms, 5 * MINUTE_MS);
    }
}

struct snapshots *snapshots_start(const char *data_folder, const struct snapshot_options *options,
                                  struct problem *problem)
{
    if (g_mkdir_with_parents(options->folder, 0700) != 0 || access(options->folder, W_OK) != 0) {
        problem_set(problem, 500, NULL, "Cannot keep snapshots in %s: %s.", options->folder,
                    g_strerror(errno));
        return NULL;
    }
    struct snapshots *snapshots = g_new(struct snapshots, 1);
    *snapshots = (struct snapshots){data_folder, options, .bell = eventfd(0, EFD_CLOEXEC)};
    snapshots->thread = thread_start("snapshots", run, snapshots);
    return snapshots;
}

void snapshots_stop(struct snapshots *snapshots)
{
    snapshots->stopping = true;
    eventfd_write(snapshots->bell, 1);
    pthread_join(snapshots->thread, NULL);
    close(snapshots->bell);
    g_free(snapshots);
}
