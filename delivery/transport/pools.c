#include "delivery/transport/pools.h"

#include "core/clock.h"
#include "core/crypto.h"
#include "core/id.h"
#include "delivery/flow.h"

enum { IDLE_POOL_MS = 2 * 60 * 1000 };

/* Connections that the https pools may add, by whether the thread has time to spare. */
#define WIDENING_AT_EASE ((struct rate){500, SECOND_MS})
#define WIDENING_STRAINED ((struct rate){20, SECOND_MS})
enum { WIDENING_SLACK_MS = 50 };

struct pool {
    guint origin; /* a hash is enough, as libcurl tells the hosts of a pool apart */
    unsigned rank;
    int64_t identity;

    CURLSH *share;  /* NULL until a handle comes */
    unsigned width; /* the most transfers that it may have */
    unsigned transfers;
    GQueue waiting; /* berths; only while it is full */
    GList crowded_link;
    int64_t expires_ms; /* while it is idle */
    GList idle_link;
};

struct pools {
    struct loop *loop;
    const struct multi *multi;
    int kept_connections;
    GHashTable *all;
    GQueue idle; /* the longest unused first */
    struct timer expiry;
    GQueue crowded; /* pools with waiting berths, in turn */
    struct pace widening;
    struct timer widen;
    GQueue granted; /* berths that have yet to be told */
    struct chore tell;
};

static guint pool_hash(gconstpointer key)
{
    const struct pool *pool = key;
    return pool->origin + 31 * pool->rank + hash_id(&pool->identity);
}

static gboolean pool_equal(gconstpointer a, gconstpointer b)
{
    const struct pool *first = a, *second = b;
    return first->origin == second->origin && first->rank == second->rank &&
           first->identity == second->identity;
}

static void pool_free(void *pool)
{
    if (curl_share_cleanup(((struct pool *)pool)->share) == CURLSHE_IN_USE)
        g_error("a pool was closed while in use");
    g_free(pool);
}

static CURLSH *share_new(void)
{
    CURLSH *share = curl_share_init();
    if (curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT) ||
        curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS) ||
        curl_share_setopt(share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION))
        g_error("libcurl cannot make a pool");
    return share;
}

static bool has_too_many(const struct pools *pools)
{
    return multi_spare_connections(pools->multi) > pools->kept_connections ||
           (int)pools->idle.length > pools->kept_connections;
}

/* libcurl closes stale connections only when their pool is used. */
static void close_idle(struct pools *pools, int64_t now_ms)
{
    const struct pool *oldest;
    while ((oldest = g_queue_peek_head(&pools->idle)) &&
           (oldest->expires_ms <= now_ms || has_too_many(pools)))
        g_hash_table_remove(pools->all, queue_pop(&pools->idle));
    if (oldest && !pools->expiry.place)
        timer_after(pools->loop, &pools->expiry, oldest->expires_ms - now_ms);
}

static void on_expiry(struct timer *timer)
{
    close_idle(OWNER(timer, struct pools, expiry), clock_steady_ms());
}

static void stop_waiting(struct pools *pools, struct berth *berth)
{
    queue_remove(&berth->pool->waiting, &berth->link);
    if (!berth->pool->waiting.head)
        queue_remove(&pools->crowded, &berth->pool->crowded_link);
}

static void grant_first(struct pools *pools, struct pool *pool)
{
    struct berth *berth = g_queue_peek_head(&pool->waiting);
    stop_waiting(pools, berth);
    berth->counted = true;
    pool->transfers++;
    queue_push(&pools->granted, &berth->link, berth);
    chore_queue(pools->loop, &pools->tell);
}

static void tell(struct chore *chore)
{
    struct pools *pools = OWNER(chore, struct pools, tell);
    for (struct berth *berth; (berth = queue_pop(&pools->granted));)
        berth->granted(berth);
}

static void widen(struct timer *timer)
{
    struct pools *pools = OWNER(timer, struct pools, widen);
    while (pools->crowded.head) {
        int64_t wait_ms = pace_wait_ms(&pools->widening, WIDENING_SLACK_MS, clock_steady_us());
        if (wait_ms) {
            timer_after(pools->loop, timer, wait_ms);
            return;
        }
        pace_spend(&pools->widening,
                   loop_is_strained(pools->loop) ? WIDENING_STRAINED : WIDENING_AT_EASE, 1,
                   clock_steady_us());
        struct pool *pool = queue_pop(&pools->crowded);
        queue_push(&pools->crowded, &pool->crowded_link, pool);
        pool->width++;
        grant_first(pools, pool);
    }
}

static struct pool *pool_for(struct pools *pools, const struct target *target, int64_t identity)
{
    struct pool key = {hash_text(target->host) + 65599 * (guint)target->port, .identity = identity};
    struct pool *pool;
    while ((pool = g_hash_table_lookup(pools->all, &key)) &&
           pool->transfers + pool->waiting.length == POOL_TRANSFERS)
        key.rank++;
    if (pool)
        return pool;
    key.width = g_str_has_prefix(target->url, "https:") ? 1 : POOL_TRANSFERS;
    pool = g_memdup2(&key, sizeof key);
    g_hash_table_add(pools->all, pool);
    return pool;
}

bool berth_claim(struct pools *pools, struct berth *berth, const struct target *target,
                 int64_t identity)
{
    struct pool *pool = berth->pool = pool_for(pools, target, identity);
    queue_remove(&pools->idle, &pool->idle_link);
    berth->counted = pool->transfers < pool->width;
    if (berth->counted) {
        pool->transfers++;
        return true;
    }
    if (!pool->waiting.head)
        queue_push(&pools->crowded, &pool->crowded_link, pool);
    queue_push(&pool->waiting, &berth->link, berth);
    if (!pools->widen.place)
        timer_after(pools->loop, &pools->widen, 0);
    return false;
}

void berth_occupy(struct pools *pools, struct berth *berth, CURL *handle)
{
    if (!berth->pool->share)
        berth->pool->share = share_new();
    berth->handle = handle;
    curl_easy_setopt(handle, CURLOPT_SHARE, berth->pool->share);
    /* The idle pools are gone by then, so the surplus is in pools that have a transfer. */
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, (long)has_too_many(pools));
}

static void vacate(struct pools *pools, struct pool *pool)
{
    pool->transfers--;
    if (pool->waiting.head)
        grant_first(pools, pool);
    int64_t now_ms = clock_steady_ms();
    pool->expires_ms = now_ms + IDLE_POOL_MS;
    if (pool->transfers == 0)
        queue_push(&pools->idle, &pool->idle_link, pool);
    close_idle(pools, now_ms);
}

void berth_release(struct pools *pools, struct berth *berth)
{
    if (berth->handle)
        curl_easy_setopt(berth->handle, CURLOPT_SHARE, NULL);
    if (berth->counted) {
        queue_remove(&pools->granted, &berth->link);
        vacate(pools, berth->pool);
    } else if (berth->pool) {
        stop_waiting(pools, berth);
    }
    *berth = (struct berth){.granted = berth->granted};
}

struct pools *pools_new(struct loop *loop, const struct multi *multi, int kept_connections)
{
    struct pools *pools = g_new(struct pools, 1);
    *pools = (struct pools){loop,
                            multi,
                            MAX(kept_connections, 1),
                            g_hash_table_new_full(pool_hash, pool_equal, pool_free, NULL),
                            .expiry.fire = on_expiry,
                            .widen.fire = widen,
                            .tell.run = tell};
    return pools;
}

void pools_free(struct pools *pools)
{
    timer_stop(&pools->expiry);
    timer_stop(&pools->widen);
    chore_cancel(pools->loop, &pools->tell);
    g_hash_table_unref(pools->all);
    g_free(pools);
}
