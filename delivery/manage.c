#include "delivery/manage.h"

#include "core/log.h"
#include "delivery/notice.h"
#include "delivery/operation.h"
#include "delivery/tasks.h"

struct deletion {
    struct operation operation;
    int64_t subscription;
    bool unless_leased;
};

struct bulletin {
    struct operation operation;
    struct subscription *seen; /* as it was when the news came */
    const char *what;
    char *reason;
    int64_t failing_since_ms;
    bool disable;
    bool quiet;
};

void manage_delete_in(struct journal *journal, int64_t subscription)
{
    store_delete_resource(journal->store, subscription);
    journal_note(journal, (struct change){CHANGE_SUBSCRIPTION_GONE, .id = subscription});
    task_begin(journal, &(struct task){.kind = TASK_DRAIN, .subscription = subscription});
}

static void deletion_run(struct operation *operation)
{
    g_autoptr(subscription_t) subscription =
        operation_subscription(operation, ((struct deletion *)operation)->subscription);
    if (!subscription ||
        (((struct deletion *)operation)->unless_leased &&
         store_count_deliveries(operation->journal.store, subscription->id).awaiting))
        return;
    manage_delete_in(&operation->journal, subscription->id);
    operation->answer.status = 204;
}

static const struct operation_kind deletion_kind = {sizeof(struct deletion), ON_WRITER,
                                                    .run = deletion_run};

void manage_delete(struct engine *engine, int64_t subscription, answer_handler *reply, void *caller)
{
    struct deletion *deletion = operation_new(engine, &deletion_kind, reply, caller);
    deletion->subscription = subscription;
    operation_submit(&deletion->operation);
}

void manage_delete_idle(struct lane *lane)
{
    struct deletion *deletion = operation_new(lane->engine, &deletion_kind, NULL, NULL);
    deletion->subscription = lane->subscription->id;
    deletion->unless_leased = true;
    operation_submit(&deletion->operation);
}

static void bulletin_run(struct operation *operation)
{
    struct bulletin *bulletin = (struct bulletin *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, bulletin->seen->id);
    /* An operator's change since then outranks the news. */
    if (!subscription || subscription->state != SUBSCRIPTION_ACTIVE ||
        g_strcmp0(subscription->target.written, bulletin->seen->target.written) != 0)
        return;

    if (bulletin->disable) {
        subscription->state = SUBSCRIPTION_DISABLED;
        subscription->disabled_reason = g_strndup(bulletin->reason, 256);
        subscription->updated_ms = operation->journal.now_ms;
    }
    subscription->failing_since_ms = bulletin->failing_since_ms;
    journal_save_subscription(&operation->journal, subscription, &operation->answer.problem);
    if (!bulletin->quiet)
        notice_subscription(&operation->journal, subscription, bulletin->what, bulletin->reason);

    char id[ID_TEXT_SIZE];
    log_info("Subscription %s %s%s%s.", id_format(ID_SUBSCRIPTION, subscription->id, id),
             bulletin->what, bulletin->reason ? ": " : "",
             bulletin->reason ? bulletin->reason : "");
}

static void bulletin_clear(struct operation *operation)
{
    struct bulletin *bulletin = (struct bulletin *)operation;
    subscription_unref(bulletin->seen);
    g_free(bulletin->reason);
}

void manage_take_news(struct lane *lane, enum news news, const char *error, bool quiet)
{
    static const struct operation_kind kind = {sizeof(struct bulletin), ON_WRITER, bulletin_run,
                                               .clear = bulletin_clear};
    static const char *const names[] = {
        [NEWS_FAILING] = "failing", [NEWS_RECOVERED] = "recovered", [NEWS_THROTTLED] = "throttled",
        [NEWS_GONE] = "disabled",   [NEWS_HOPELESS] = "disabled",
    };
    struct bulletin *bulletin = operation_new(lane->engine, &kind, NULL, NULL);
    bulletin->seen = subscription_ref(lane->subscription);
    bulletin->what = names[news];
    bulletin->failing_since_ms = lane->health.failing ? lane->health.failing_since_ms : 0;
    bulletin->disable = news == NEWS_GONE || news == NEWS_HOPELESS;
    bulletin->quiet = quiet;

    char limit[UNIT_TEXT_SIZE];
    duration_format(lane->engine->options.disable_after_ms, limit);
    bulletin->reason = news == NEWS_HOPELESS ? g_strconcat("every attempt failed for ", limit,
                                                           "; last, ", error, NULL)
                                             : g_strdup(error);
    operation_submit(&bulletin->operation);
}
