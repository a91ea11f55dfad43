#include "delivery/engine.h"

#include "delivery/access/catalogue.h"
#include "delivery/access/keyring.h"
#include "delivery/admission.h"
#include "delivery/cluster/news.h"

#include "delivery/janitor.h"
#include "delivery/lane.h"
#include "delivery/loading.h"
#include "delivery/monitor/monitor.h"
#include "delivery/origins/origin.h"
#include "delivery/push.h"
#include "delivery/replanner.h"
#include "delivery/roster.h"
#include "delivery/scheduler.h"
#include "delivery/settle.h"
#include "delivery/signing.h"
#include "delivery/tasks.h"
#include "delivery/watch.h"

static bool start_worker(struct engine *engine, struct worker **worker, enum store_role role,
                         struct problem *problem)
{
    struct store *store = store_open(&engine->options.store, role, problem);
    if (store && role == STORE_WRITER && !engine_load(engine, store, problem))
        g_clear_pointer(&store, store_close);
    if (store)
        *worker = worker_start(engine->loop, store, role,
                               engine->cluster && role == STORE_WRITER ? news_hear : NULL, engine);
    return store != NULL;
}

struct engine *engine_start(struct loop *loop, const struct engine_options *options,
                            struct problem *problem)
{
    struct engine *engine = g_new(struct engine, 1);
    *engine = (struct engine){loop, *options, .registry = registry_new()};
    engine->lanes = g_hash_table_new(hash_id, g_int64_equal);
    engine->watchers = g_hash_table_new_full(hash_id, g_int64_equal, NULL, g_free);
    engine->pool = backlog_pool_new();
    engine->scheduler = scheduler_new(loop, options->slots);
    engine->settler = settler_new(engine);
    engine->admission = admission_new(engine);
    engine->janitor = janitor_new(engine);
    engine->replanner = replanner_new(engine);
    engine->tasks = tasks_new(engine);
    engine->monitor = monitor_new(engine);
    engine->roster = roster_new();
    engine->keyring = keyring_new(engine);
    catalogue_open(engine);
    origins_open(engine);

    engine->transport =
        transport_start(loop, &engine->options.transport, push_finish, NULL, problem);
    if (engine->transport && start_worker(engine, &engine->writer, STORE_WRITER, problem) &&
        start_worker(engine, &engine->reader, STORE_READER, problem) &&
        start_worker(engine, &engine->searcher, STORE_READER, problem)) {
        cluster_start(engine);
        return engine;
    }
    engine_free(engine);
    return NULL;
}

bool engine_is_current(void *context, struct problem *problem)
{
    return cluster_is_current(context) ||
           problem_busy(problem, "This node cannot reach the database.");
}

static void absorb_delivery(struct engine *engine, const struct change *change)
{
    struct lane *lane = lane_find(engine, change->delivery.subscription);
    if (lane)
        lane_note(lane, change);
    if (change->finished) {
        watch_notify(engine, change->delivery.event);
        janitor_note_finished(engine->janitor);
    }
}

void engine_absorb(struct engine *engine, const struct journal *journal)
{
    monitor_absorb(engine->monitor, journal);
    if (journal->published)
        watch_note_published(engine);
    for (guint i = 0; journal->changes && i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        switch (change->kind) {
        case CHANGE_DELIVERY:
            absorb_delivery(engine, change);
            break;
        case CHANGE_SUBSCRIPTION:

            lane_configure(engine, change->subscription);
            break;
        case CHANGE_SUBSCRIPTION_GONE:

            lane_remove(lane_find(engine, change->id));
            break;
        case CHANGE_TASK:
            tasks_resume(engine->tasks, change->id);
            break;
        case CHANGE_RESOURCE:
            engine->followers[change->resource->kind](engine, change->resource);
            break;
        case CHANGE_ERASURE:
            lanes_forget_comparisons(engine);
            break;
        case CHANGE_SPENT:
            if (journal->foreign)
                lane_note_spent(lane_find(engine, change->id));
            break;
        case CHANGE_NODES:
            if (journal->foreign)
                cluster_beat(engine->cluster, false);
            break;
        case CHANGE_EVENT:
        case CHANGE_FAILURE:
            break;
        }
    }
}

void engine_wind_down(struct engine *engine)
{
    engine->stopping = true;
    GHashTableIter each;
    g_hash_table_iter_init(&each, engine->lanes);
    for (void *lane; g_hash_table_iter_next(&each, NULL, &lane);)
        lane_wind_down(lane);
    watch_end_all(engine);
    cluster_wind_down(engine);
}

bool engine_is_sending(const struct engine *engine)
{
    return scheduler_is_busy(engine->scheduler);
}

void engine_stop_sending(struct engine *engine)
{
    g_clear_pointer(&engine->transport, transport_stop);
}

bool engine_is_idle(const struct engine *engine)
{
    return settler_is_idle(engine->settler) && worker_is_idle(engine->writer) &&
           worker_is_idle(engine->reader) && worker_is_idle(engine->searcher);
}

void engine_free(struct engine *engine)
{
    engine_stop_sending(engine);
    GList *lanes = g_hash_table_get_values(engine->lanes);
    for (GList *lane = lanes; lane; lane = lane->next)
        lane_remove(lane->data);
    g_list_free(lanes);

    /* The writer closes last, so that it can fold the log into the database. */
    g_clear_pointer(&engine->searcher, worker_stop);
    g_clear_pointer(&engine->reader, worker_stop);
    g_clear_pointer(&engine->writer, worker_stop);
    cluster_free(engine);
    timer_stop(&engine->log_wake);
    origins_close(engine);
    catalogue_close(engine);
    keyring_free(engine->keyring);
    roster_free(engine->roster);
    monitor_free(engine->monitor);
    tasks_free(engine->tasks);
    replanner_free(engine->replanner);
    janitor_free(engine->janitor);
    admission_free(engine->admission);
    settler_free(engine->settler);
    scheduler_free(engine->scheduler);
    backlog_pool_free(engine->pool);
    g_hash_table_unref(engine->watchers);
    g_hash_table_unref(engine->lanes);
    registry_free(engine->registry);
    g_free(engine);
}

void engine_completion_url(const struct engine *engine, const char *origin,
                           const struct delivery *delivery, int attempt, GString *out)
{
    char text[RECEIPT_TEXT_SIZE];
    struct receipt receipt = {delivery->event, delivery->subscription, attempt};
    g_string_append(out, origin ? origin : engine->options.public_url);
    g_string_append(out, COMPLETION_PATH);
    g_string_append(out, receipt_format(receipt, engine->receipt_key, text));
}
