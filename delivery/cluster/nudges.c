#include "delivery/cluster/nudges.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void nudge(struct cluster *cluster);

static void nudge_run(struct operation *operation G_GNUC_UNUSED)
{
}

static void nudge_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    struct cluster *cluster = operation->engine->cluster;
    cluster->nudging = false;
    if (cluster->nudged)
        nudge(cluster);
}

static void nudge(struct cluster *cluster)
{
    static const struct operation_kind kind = {sizeof(struct operation), ON_WRITER, nudge_run,
                                               .done = nudge_done};
    cluster->nudged = cluster->nudging;
    if (cluster->nudging || cluster->engine->stopping)
        return;
    struct operation *operation = operation_new(cluster->engine, &kind, NULL, NULL);
    for (guint i = 0; i < cluster->spent->len; i++)
        journal_note(
            &operation->journal,
            (struct change){CHANGE_SPENT, .id = g_array_index(cluster->spent, int64_t, i)});
    g_array_set_size(cluster->spent, 0);
    cluster->nudging = true;
    operation_submit(operation);
}

static void on_wake(void *cluster, int fd, uint32_t events G_GNUC_UNUSED)
{
    eventfd_read(fd, &(eventfd_t){0});
    nudge(cluster);
}

void nudges_tell_spent(struct engine *engine, int64_t subscription)
{
    struct cluster *cluster = engine->cluster;
    if (!cluster || cluster->peers->len == 0)
        return;
    g_array_append_val(cluster->spent, subscription);
    nudge(cluster);
}

void nudges_start(struct cluster *cluster)
{
    struct engine *engine = cluster->engine;
    cluster->spent = g_array_new(FALSE, FALSE, sizeof(int64_t));
    cluster->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    loop_watch(engine->loop, cluster->wake, EPOLLIN, on_wake, cluster);
    cluster->listener = listener_start(&engine->options.store, cluster->self.id, cluster->wake);
}

void nudges_stop(struct cluster *cluster)
{
    if (!cluster->listener)
        return;
    listener_stop(cluster->listener);
    loop_unwatch(cluster->engine->loop, cluster->wake);
    close(cluster->wake);
    g_array_unref(cluster->spent);
}
