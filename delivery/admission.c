#include "delivery/admission.h"

#include "delivery/access/catalogue.h"
#include "delivery/flow.h"
#include "delivery/janitor.h"
#include "delivery/roster.h"
#include "delivery/settle.h"
#include "subscriptions/tenant.h"

enum {
    FORGET_EVERY_MS = 60 * 1000,
    LAG_MS = 100,   /* how long one sign of lag counts */
    HOLD_MS = 5000, /* how long an event waits to be let in */
};

#define CREDIT_PER_DELIVERY 0.9
#define CREDIT_MAX 256.0

struct held {
    struct operation *operation;
    struct event *const *events;
    size_t count;
    int64_t deadline_ms;
    GList link;
};

struct quota {
    struct rate limit; /* the tenant's own */
    struct pace pace;
    int64_t lagging_until_ms;
};

struct admission {
    struct engine *engine;
    GHashTable *quotas; /* by tenant */
    struct timer forget;

    GQueue held;
    double credit;  /* deliveries that lagging tenants may add */
    double fan_out; /* deliveries for each event, of late */
    struct chore release;
    struct timer recheck;
};

static struct quota *quota_add(struct admission *admission, const char *tenant)
{
    struct quota *quota = g_new0(struct quota, 1);
    g_hash_table_insert(admission->quotas, g_strdup(tenant), quota);
    return quota;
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

static void charge(struct admission *admission, const char *tenant, int64_t now_us)
{
    struct rate limit;
    struct quota *quota = quota_of(admission, tenant, &limit);
    if (quota)
        pace_spend(&quota->pace, limit, 1, now_us);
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
    for (size_t i = 0; i < count; i++)
        charge(admission, events[i]->tenant, now_us);
    return true;
}

bool admission_is_open(const struct admission *admission, struct problem *problem)
{
    const struct engine *engine = admission->engine;
    if (engine->stopping)
        return problem_busy(problem, "The gateway is stopping.");
    if (!engine_is_current(admission->engine, problem))
        return false;
    return (janitor_is_making_room(engine->janitor) ||
            janitor_has_room(engine->janitor, problem)) &&
           (!settler_is_stalled(engine->settler) ||
            problem_busy(problem, "The database cannot be written to. The disk may be full; the "
                                  "gateway's log has the cause."));
}

static bool is_lagging(const struct admission *admission, const char *tenant)
{
    const struct quota *quota = g_hash_table_lookup(admission->quotas, tenant);
    return quota && quota->lagging_until_ms > clock_steady_ms();
}

static bool is_paced(const struct admission *admission, const char *tenant)
{
    return is_lagging(admission, tenant) || is_lagging(admission, EVERY_TENANT);
}

static void let_in(struct admission *admission, struct operation *operation,
                   struct event *const *events, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += events[i]->payload_size;
    if (is_paced(admission, events[0]->tenant))
        admission->credit -= (double)count * admission->fan_out;
    janitor_note_added(admission->engine->janitor, count, bytes);
    settler_flush(admission->engine->settler);
    operation->events = events;
    operation->event_count = count;
    operation_submit(operation);
}

static void release_held(struct chore *chore)
{
    struct admission *admission = OWNER(chore, struct admission, release);
    for (struct held *held; (held = g_queue_peek_head(&admission->held));) {
        struct problem *problem = &held->operation->answer.problem;
        bool may_go = !janitor_is_making_room(admission->engine->janitor) &&
                      (admission->credit > 0 || !is_paced(admission, held->events[0]->tenant));
        if (!may_go && clock_steady_ms() >= held->deadline_ms)
            problem_busy(problem,
                         "Events are coming faster than they can be delivered. Try again.");
        if (!admission_is_open(admission, problem) || problem->status)
            operation_submit_if(held->operation, false);
        else if (may_go)
            let_in(admission, held->operation, held->events, held->count);
        else
            break;
        g_free(queue_pop(&admission->held));
    }
    if (admission->held.head && !admission->recheck.place)
        timer_after(admission->engine->loop, &admission->recheck, LAG_MS / 10);
}

static void on_recheck(struct timer *timer)
{
    release_held(&OWNER(timer, struct admission, recheck)->release);
}

static bool vet(struct operation *operation, struct event *event)
{
    struct problem *problem = &operation->answer.problem;
    if (event->tenant_implied && actor_tenant(operation->actor))
        g_clear_pointer(&event->tenant, g_free);
    return actor_confine(operation->actor, &event->tenant, problem) &&
           catalogue_allows(operation->engine, event, problem);
}

size_t admission_vet(struct operation *operation, struct event *const *events, size_t count)
{
    size_t passed = 0;
    while (passed < count && vet(operation, events[passed]))
        passed++;
    return passed;
}

void admission_submit(struct admission *admission, struct operation *operation,
                      struct event *const *events, size_t count)
{
    struct problem *problem = &operation->answer.problem;
    if (admission_vet(operation, events, count) < count || !admission_is_open(admission, problem) ||
        !charge_tenants(admission, events, count, problem)) {
        operation_submit_if(operation, false);
    } else if (!is_paced(admission, events[0]->tenant) &&
               !janitor_is_making_room(admission->engine->janitor)) {
        let_in(admission, operation, events, count);
    } else {
        struct held *held = g_new(struct held, 1);
        *held = (struct held){operation, events, count, .deadline_ms = clock_steady_ms() + HOLD_MS};
        queue_push(&admission->held, &held->link, held);
        chore_queue(admission->engine->loop, &admission->release);
    }
}

void admission_note_lag(struct admission *admission, const char *tenant, unsigned deliveries)
{
    struct quota *quota = g_hash_table_lookup(admission->quotas, tenant);
    (quota ? quota : quota_add(admission, tenant))->lagging_until_ms = clock_steady_ms() + LAG_MS;
    admission->credit = MIN(admission->credit, CREDIT_MAX) + CREDIT_PER_DELIVERY * deliveries;
    /* In bunches, so that the commits stay large. */
    if (admission->held.head && admission->credit >= CREDIT_MAX / 2)
        chore_queue(admission->engine->loop, &admission->release);
}

void admission_note_caught_up(struct admission *admission, const char *tenant)
{
    struct quota *quota = g_hash_table_lookup(admission->quotas, tenant);
    if (quota)
        quota->lagging_until_ms = 0;
    chore_queue(admission->engine->loop, &admission->release);
}

static void charge_foreign(struct admission *admission, const GArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        if (change->kind == CHANGE_EVENT && !change->event->test)
            charge(admission, change->event->tenant, clock_steady_us());
    }
}

void admission_note_journal(struct admission *admission, const struct journal *journal)
{
    if (journal->published && journal->foreign)
        charge_foreign(admission, journal->changes);
    if (journal->published == 0 || journal->foreign)
        return;
    double weight = MIN((double)journal->published / 16, 1);
    admission->fan_out +=
        weight * ((double)journal->routed / (double)journal->published - admission->fan_out);
}

static bool follow_tenant(struct engine *engine, const struct resource *resource)
{
    g_auto(tenant_t) tenant = {0};
    bool readable = !resource->document.data || tenant_decode(resource->document, &tenant);
    quota_add(engine->admission, resource->tenant)->limit = tenant.publish_limit;
    roster_note(engine->roster, resource->tenant, resource->document.data ? &tenant : NULL);
    return readable;
}

struct admission *admission_new(struct engine *engine)
{
    struct admission *admission = g_new(struct admission, 1);
    *admission = (struct admission){engine, .forget.fire = on_forget, .fan_out = 1,
                                    .release.run = release_held, .recheck.fire = on_recheck};
    admission->quotas = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
    timer_after(engine->loop, &admission->forget, FORGET_EVERY_MS);
    engine_follow(engine, RESOURCE_TENANT, follow_tenant);
    return admission;
}

void admission_free(struct admission *admission)
{
    timer_stop(&admission->forget);
    timer_stop(&admission->recheck);
    g_hash_table_unref(admission->quotas);
    g_free(admission);
}
