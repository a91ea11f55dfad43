#include "delivery/admission.h"

#include "delivery/janitor.h"
#include "delivery/lane.h"
#include "subscriptions/tenant.h"

enum { FORGET_EVERY_MS = 60 * 1000 };

struct quota {
    struct rate limit; /* the tenant's own */
    struct pace pace;
};

struct admission {
    struct engine *engine;
    GHashTable *quotas; /* by tenant */
    struct timer forget;
};

static struct quota *quota_add(struct admission *admission, const char *tenant)
{
    struct quota *quota = g_new0(struct quota, 1);
    g_hash_table_insert(admission->quotas, g_strdup(tenant), quota);
    return quota;
}

void admission_set_limit(struct admission *admission, const char *tenant, struct rate limit)
{
    quota_add(admission, tenant)->limit = limit;
}

static gboolean is_forgettable(gpointer tenant G_GNUC_UNUSED, gpointer value,
                               gpointer unused G_GNUC_UNUSED)
{
    const struct quota *quota = value;
    return !quota->limit.count && pace_wait_ms(&quota->pace, 0, clock_steady_us()) == 0;
}

static void on_forget(struct timer *timer)
{
    struct admission *admission = OWNER(timer, struct admission, forget);
    g_hash_table_foreach_remove(admission->quotas, is_forgettable, NULL);
    timer_after(admission->engine->loop, timer, FORGET_EVERY_MS);
}

/* The tenant's quota and the limit in force, or NULL if it has none. */
static struct quota *quota_of(struct admission *admission, const char *tenant, struct rate *limit)
{
    struct quota *quota = g_hash_table_lookup(admission->quotas, tenant);
    *limit = quota && quota->limit.count ? quota->limit : admission->engine->options.publish_limit;
    if (!limit->count)
        return NULL;
    return quota ? quota : quota_add(admission, tenant);
}

/* A period's worth may come at once. A batch may overdraw, or a large one could never pass. */
static bool charge_tenants(struct admission *admission, struct event *const *events, size_t count,
                           struct problem *problem)
{
    int64_t now_us = clock_steady_us();
    struct rate limit;
    for (size_t i = 0; i < count; i++) {
        const struct quota *quota = quota_of(admission, events[i]->tenant, &limit);
        int64_t wait_ms =
            quota ? pace_wait_ms(&quota->pace, limit.period_ms - limit.period_ms / limit.count,
                                 now_us)
                  : 0;
        if (wait_ms == 0)
            continue;
        char text[UNIT_TEXT_SIZE];
        problem_set(problem, 429, "tenant", "The tenant %s is over its limit of %s.",
                    events[i]->tenant, rate_format(limit, text));
        problem->retry_after_s = (int)((wait_ms + SECOND_MS - 1) / SECOND_MS);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        struct quota *quota = quota_of(admission, events[i]->tenant, &limit);
        if (quota)
            pace_spend(&quota->pace, limit, 1, now_us);
    }
    return true;
}

bool admission_is_open(const struct admission *admission, struct problem *problem)
{
    return admission->engine->stopping ? problem_busy(problem, "The gateway is stopping.")
                                       : janitor_has_room(admission->engine->janitor, problem);
}

void admission_submit(struct admission *admission, struct operation *operation,
                      struct event *const *events, size_t count)
{
    struct problem *problem = &operation->answer.problem;
    bool admitted =
        admission_is_open(admission, problem) && charge_tenants(admission, events, count, problem);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += events[i]->payload_size;
    if (admitted)
        janitor_note_added(admission->engine->janitor, count, bytes);
    operation_submit_if(operation, admitted);
}

void admission_note_sent(struct admission *admission, const struct lane *lane)
{
    (void)admission;
    (void)lane;
}

static void load_tenant(void *admission, const struct resource *resource)
{
    struct tenant tenant = {0};
    if (tenant_decode(resource->document, &tenant))
        admission_set_limit(admission, resource->tenant, tenant.publish_limit);
}

void admission_load(struct admission *admission, struct store *store)
{
    store_visit_resources(store, RESOURCE_TENANT, NULL, 0, INT_MAX, load_tenant, admission);
}

struct admission *admission_new(struct engine *engine)
{
    struct admission *admission = g_new(struct admission, 1);
    *admission = (struct admission){engine, .forget.fire = on_forget};
    admission->quotas = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
    timer_after(engine->loop, &admission->forget, FORGET_EVERY_MS);
    return admission;
}

void admission_free(struct admission *admission)
{
    timer_stop(&admission->forget);
    g_hash_table_unref(admission->quotas);
    g_free(admission);
}
