#include "delivery/operation.h"

#include "delivery/access/audit.h"
#include "delivery/admission.h"
#include "delivery/cluster/barrier.h"
#include "delivery/cluster/news.h"
#include "delivery/monitor/monitor.h"

/* When a worker ran its last job, if the transaction has changes; its commit follows at once. */
static _Thread_local int64_t changed_us;

struct observer {
    struct operation *operation;
    struct audit audit;
};

static void note_resource(void *context, const struct resource *resource)
{
    struct observer *observer = context;
    struct operation *operation = observer->operation;
    audit_note(&observer->audit, resource);
    if (operation->engine->followers[resource->kind])
        journal_note(&operation->journal,
                     (struct change){CHANGE_RESOURCE, .resource = resource_copy(resource)});
}

static void foresee(struct job *job, struct store *store)
{
    struct operation *operation = OWNER(job, struct operation, job);
    for (size_t i = 0; i < operation->event_count; i++) {
        const struct event *event = operation->events[i];
        if (event->idempotency_key)
            store_foresee_key(store, event->tenant, event->idempotency_key);
    }
    if (operation->kind->foresee)
        operation->kind->foresee(operation, store);
}

static void run(struct job *job, struct store *store)
{
    struct operation *operation = OWNER(job, struct operation, job);
    operation->journal.store = store;
    operation->journal.now_ms = clock_wall_ms();
    struct observer observer = {operation,
                                {store, operation->actor, .now_ms = operation->journal.now_ms}};
    store_observe_resources(store, note_resource, &observer);
    operation->kind->run(operation);
    journal_close(&operation->journal);
    audit_close(&observer.audit);
    store_observe_resources(store, NULL, NULL);
    if (operation->engine->cluster && store_has_peers(store) && news_tell(&operation->journal))
        operation->barrier = store_position(store) + 1;
    if (changed_us || operation->journal.changes)
        changed_us = clock_steady_us();
}

static void after(struct job *job, struct store *store G_GNUC_UNUSED)
{
    struct operation *operation = OWNER(job, struct operation, job);
    if (changed_us)
        operation->commit_us = clock_steady_us() - changed_us;
    changed_us = 0;
    journal_register(&operation->journal);
    if (operation->kind->after)
        operation->kind->after(operation);
}

static void end(struct operation *operation)
{
    if (operation->reply)
        operation->reply(operation->caller, &operation->answer);
    else
        answer_clear(&operation->answer);
    if (operation->kind->clear)
        operation->kind->clear(operation);
    journal_clear(&operation->journal);
    actor_unref(operation->actor);
    g_free(operation);
}

static void done(struct job *job, bool committed)
{
    struct operation *operation = OWNER(job, struct operation, job);
    struct engine *engine = operation->engine;
    if (!committed) {
        answer_clear(&operation->answer);
        problem_busy(&operation->answer.problem,
                     engine->cluster
                         ? "The database is not answering, so this may or may not have been done. "
                           "Send it again; an Idempotency-Key makes that safe."
                         : "The database could not do this, and nothing was changed. The disk may "
                           "be full; the gateway's log has the cause.");
    }
    if (operation->kind->done)
        operation->kind->done(operation, committed);
    if (operation->commit_us)
        histogram_add(&operation->engine->monitor->meters.commit_time, operation->commit_us);
    if (committed) {
        admission_note_journal(engine->admission, &operation->journal);
        engine_absorb(engine, &operation->journal);
    }
    if (committed && operation->barrier && operation->reply)
        barrier_pass(engine->cluster, operation, operation->barrier, end);
    else
        end(operation);
}

static struct operation *allocate(struct engine *engine, const struct operation_kind *kind)
{
    struct operation *operation = g_malloc0(kind->size);
    operation->job =
        (struct job){foresee, run, after, done, .background = kind->place == ON_WRITER_BACKGROUND};
    operation->kind = kind;
    operation->engine = engine;
    operation->journal.registry = engine->registry;
    return operation;
}

void *operation_new_heard(struct engine *engine, const struct operation_kind *kind,
                          struct store *store)
{
    struct operation *operation = allocate(engine, kind);
    operation->journal.store = store;
    operation->journal.foreign = true;
    return operation;
}

void *operation_new(struct engine *engine, const struct operation_kind *kind, answer_handler *reply,
                    void *caller)
{
    struct operation *operation = allocate(engine, kind);
    operation->reply = reply;
    operation->caller = caller;
    operation_act_for(operation, engine->options.actor_behind(reply, caller));
    return operation;
}

void operation_act_for(struct operation *operation, const struct actor *actor)
{
    const struct actor *before = operation->actor;
    operation->actor = actor_ref(actor);
    actor_unref(before);
}

void operation_submit(struct operation *operation)
{
    const struct engine *engine = operation->engine;
    struct worker *const workers[] = {
        [ON_WRITER] = engine->writer,
        [ON_WRITER_BACKGROUND] = engine->writer,
        [ON_READER] = engine->reader,
        [ON_SEARCHER] = engine->searcher,
    };
    worker_submit(workers[operation->kind->place], &operation->job);
}

void operation_submit_if(struct operation *operation, bool valid)
{
    if (valid)
        operation_submit(operation);
    else
        end(operation);
}

struct event *operation_event(struct operation *operation, int64_t id, bool with_payload)
{
    struct event *event = store_get_event(operation->journal.store, id, with_payload);
    if (event && !actor_sees(operation->actor, event->tenant))
        g_clear_pointer(&event, event_unref);
    if (!event)
        problem_set(&operation->answer.problem, 404, NULL,
                    "There is no such event. It may be past retention.");
    return event;
}

struct subscription *operation_subscription(struct operation *operation, int64_t id)
{
    struct subscription *subscription = subscription_load(operation->journal.store, id);
    if (subscription && !actor_sees(operation->actor, subscription->tenant))
        g_clear_pointer(&subscription, subscription_unref);
    if (!subscription)
        problem_set(&operation->answer.problem, 404, NULL, NO_SUCH_SUBSCRIPTION);
    return subscription;
}

bool operation_sees_subscription(const struct operation *operation, int64_t id)
{
    if (!actor_tenant(operation->actor))
        return true;
    g_autoptr(subscription_t) subscription = registry_get(operation->journal.registry, id);
    return subscription && actor_sees(operation->actor, subscription->tenant);
}
