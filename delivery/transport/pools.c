#include "delivery/transport/pools.h"

#include "core/clock.h"
#include "core/id.h"
#include "subscriptions/network.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { POOL_COUNT = 16, IDLE_POOL_MS = 2 * 60 * 1000 };

/* With more private pools than this, one is closed as soon as it is idle. */
enum { PRIVATE_POOLS_KEPT = 128 };

struct pool {
    struct pools *pools;
    int64_t identity; /* 0 unless it is private */
    CURLM *multi;     /* NULL while unused */
    unsigned handles;
    struct timer timeout;
    struct chore start;
};

struct socket {
    bool ours;   /* we opened it, so we will hear when it is closed */
    bool wanted; /* libcurl is waiting on it */
};

struct pools {
    struct loop *loop;
    int kept_connections;
    bool guarded;
    const GArray *allowed;
    handle_finished *finished;
    GArray *sockets; /* by descriptor */
    struct pool pool[POOL_COUNT];
    GHashTable *private_pools; /* by identity */
};

static struct socket *socket_of(struct pools *pools, int fd)
{
    if ((guint)fd >= pools->sockets->len)
        g_array_set_size(pools->sockets, (guint)fd + 1);
    return &g_array_index(pools->sockets, struct socket, fd);
}

static void pool_close(struct pool *pool)
{
    curl_multi_cleanup(g_steal_pointer(&pool->multi));
    timer_stop(&pool->timeout);
    chore_cancel(pool->pools->loop, &pool->start);
}

static void pool_free(void *pool)
{
    pool_close(pool);
    g_free(pool);
}

static void pool_remove(struct pool *pool, CURL *handle)
{
    curl_multi_remove_handle(pool->multi, handle);
    /* libcurl closes stale connections only when a pool is used. */
    if (--pool->handles > 0)
        return;
    bool surplus =
        pool->identity && g_hash_table_size(pool->pools->private_pools) > PRIVATE_POOLS_KEPT;
    timer_after(pool->pools->loop, &pool->timeout, surplus ? 0 : IDLE_POOL_MS);
}

static void pool_act(struct pool *pool, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(pool->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(pool->multi, &count));) {
        CURL *handle = message->easy_handle;
        CURLcode code = message->data.result;
        pool_remove(pool, handle);
        pool->pools->finished(handle, code);
    }
}

static void on_timeout(struct timer *timer)
{
    struct pool *pool = OWNER(timer, struct pool, timeout);
    if (pool->handles)
        pool_act(pool, CURL_SOCKET_TIMEOUT, 0);
    else if (pool->identity)
        g_hash_table_remove(pool->pools->private_pools, &pool->identity);
    else
        pool_close(pool);
}

static void on_start(struct chore *chore)
{
    pool_act(OWNER(chore, struct pool, start), CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *multi G_GNUC_UNUSED, long timeout_ms, void *context)
{
    struct pool *pool = context;
    if (timeout_ms == 0)
        chore_queue(pool->pools->loop, &pool->start);
    else if (timeout_ms > 0)
        /* libcurl does not ask again if it is woken a fraction of a millisecond early. */
        timer_after(pool->pools->loop, &pool->timeout, timeout_ms + 1);
    return 0;
}

static void on_ready(void *context, int fd, uint32_t events)
{
    struct pool *pool = context;
    if (!socket_of(pool->pools, fd)->wanted) {
        loop_unwatch(pool->pools->loop, fd);
        return;
    }
    pool_act(pool, fd,
             (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                 (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

static int on_socket_change(CURL *handle G_GNUC_UNUSED, curl_socket_t fd, int what, void *context,
                            void *unused G_GNUC_UNUSED)
{
    struct pool *pool = context;
    struct socket *socket = socket_of(pool->pools, fd);
    socket->wanted = what != CURL_POLL_REMOVE;

    /* An idle connection stays watched, which saves two system calls on its next request. */
    if (socket->wanted)
        loop_watch(pool->pools->loop, fd,
                   (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                   on_ready, pool);
    else if (!socket->ours)
        loop_unwatch(pool->pools->loop, fd);
    return 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose G_GNUC_UNUSED,
                                 struct curl_sockaddr *peer)
{
    /* Addresses were vetted when resolved. This holds even if libcurl came by another. */
    struct pools *pools = context;
    struct address address;
    if (pools->guarded &&
        !(address_from_socket(&peer->addr, &address) && network_allows(pools->allowed, &address)))
        return CURL_SOCKET_BAD;

    int fd = socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    if (fd >= 0)
        *socket_of(pools, fd) = (struct socket){.ours = true};
    return fd;
}

static int close_socket(void *context, curl_socket_t fd)
{
    struct pools *pools = context;
    *socket_of(pools, fd) = (struct socket){0};
    loop_unwatch(pools->loop, fd);
    return close(fd);
}

static void pool_open(struct pool *pool)
{
    pool->multi = curl_multi_init();
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    int shares = pool->identity ? 2 * PRIVATE_POOLS_KEPT : POOL_COUNT;
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS,
                      (long)MAX(pool->pools->kept_connections / shares, 1));
}

void pools_adopt(struct pools *pools, CURL *handle)
{
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, pools);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, pools);
}

static struct pool closed_pool(struct pools *pools, int64_t identity)
{
    return (struct pool){pools, identity, .timeout.fire = on_timeout, .start.run = on_start};
}

static struct pool *pool_for(struct pools *pools, struct affinity affinity)
{
    if (!affinity.identity)
        return &pools->pool[affinity.group % POOL_COUNT];
    struct pool *pool = g_hash_table_lookup(pools->private_pools, &affinity.identity);
    if (!pool) {
        pool = g_new(struct pool, 1);
        *pool = closed_pool(pools, affinity.identity);
        g_hash_table_insert(pools->private_pools, &pool->identity, pool);
    }
    return pool;
}

void pools_add(struct pools *pools, struct affinity affinity, CURL *handle)
{
    struct pool *pool = pool_for(pools, affinity);
    if (!pool->multi)
        pool_open(pool);
    pool->handles++;
    if (curl_multi_add_handle(pool->multi, handle) != CURLM_OK)
        g_error("libcurl refused a transfer");
}

void pools_remove(struct pools *pools, struct affinity affinity, CURL *handle)
{
    pool_remove(pool_for(pools, affinity), handle);
}

struct pools *pools_new(struct loop *loop, int kept_connections, bool guarded,
                        const GArray *allowed_networks, handle_finished *finished)
{
    struct pools *pools = g_new(struct pools, 1);
    *pools = (struct pools){loop,     kept_connections,
                            guarded,  allowed_networks,
                            finished, .sockets = g_array_new(FALSE, TRUE, sizeof(struct socket))};
    for (int i = 0; i < POOL_COUNT; i++)
        pools->pool[i] = closed_pool(pools, 0);
    pools->private_pools = g_hash_table_new_full(hash_id, g_int64_equal, NULL, pool_free);
    return pools;
}

void pools_free(struct pools *pools)
{
    for (int i = 0; i < POOL_COUNT; i++)
        pool_close(&pools->pool[i]);
    g_hash_table_unref(pools->private_pools);
    g_array_unref(pools->sockets);
    g_free(pools);
}
