#include "delivery/cluster/barrier.h"

struct held {
    struct operation *operation;
    void (*end)(struct operation *operation);
    int64_t position;
    int64_t deadline_ms;
};

static bool is_everywhere(const struct cluster *cluster, int64_t position)
{
    /* Until a heartbeat from after the commit, there may be a node that it has not met. */
    bool heard = cluster->met_position >= position;
    for (guint i = 0; i < cluster->peers->len; i++)
        heard &= g_array_index(cluster->peers, struct peer, i).node.position >= position;
    return heard;
}

static void on_release(struct timer *timer)
{
    barrier_check(OWNER(timer, struct cluster, release));
}

void barrier_check(struct cluster *cluster)
{
    for (struct held *held; (held = g_queue_peek_head(&cluster->held));) {
        int64_t left_ms = cluster->engine->stopping ? 0 : held->deadline_ms - clock_steady_ms();
        if (left_ms > 0 && !is_everywhere(cluster, held->position)) {
            cluster->release.fire = on_release;
            timer_after(cluster->engine->loop, &cluster->release, left_ms);
            return;
        }
        g_queue_pop_head(&cluster->held);
        held->end(held->operation);
        g_free(held);
    }
}

void barrier_pass(struct cluster *cluster, struct operation *operation, int64_t position,
                  void (*end)(struct operation *operation))
{
    struct held held = {operation, end, position, clock_steady_ms() + CURRENT_MS};
    g_queue_push_tail(&cluster->held, g_memdup2(&held, sizeof held));
    barrier_check(cluster);
}
