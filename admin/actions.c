#include "admin/actions.h"

#include "delivery/lane.h"
#include "subscriptions/fallback.h"

#include <string.h>

static bool merge(struct operation *operation, struct subscription *subscription,
                  const json_t *document)
{
    struct problem *problem = &operation->answer.problem;
    int64_t fallback = subscription->fallback;
    /* A fallback that has since been deleted does not stand in the way of other changes. */
    return subscription_merge(subscription, document,
                              operation->engine->options.transport.allowed_networks,
                              operation->journal.now_ms, problem) &&
           (subscription->fallback == fallback ||
            fallback_check(operation->journal.store, subscription, problem));
}

struct subscription *action_create_subscription(struct operation *operation, const json_t *document)
{
    g_autoptr(subscription_t) subscription = subscription_new();
    if (!merge(operation, subscription, document))
        return NULL;
    subscription->id = store_new_id(operation->journal.store);
    subscription->created_ms = operation->journal.now_ms;
    return journal_save_subscription(&operation->journal, subscription, &operation->answer.problem)
               ? g_steal_pointer(&subscription)
               : NULL;
}

bool action_change_subscription(struct operation *operation, struct subscription *subscription,
                                const json_t *document)
{
    bool had_pins = subscription->format == FORMAT_CHANGES;
    if (!merge(operation, subscription, document) ||
        !journal_save_subscription(&operation->journal, subscription, &operation->answer.problem))
        return false;
    if (had_pins && subscription->format != FORMAT_CHANGES)
        task_begin(&operation->journal,
                   &(struct task){.kind = TASK_DRAIN, .subscription = subscription->id});
    return true;
}

bool action_refuse_disabled(struct operation *operation)
{
    return problem_set(
        &operation->answer.problem, 409, "state",
        "The subscription is disabled, so a replay would fail. Make it active first.");
}

bool action_replay(struct operation *operation, const struct event *event,
                   const struct subscription *subscription)
{
    if (strcmp(subscription->tenant, EVERY_TENANT) != 0 &&
        strcmp(subscription->tenant, event->tenant) != 0)
        return problem_set(&operation->answer.problem, 422, "subscription",
                           "That subscription belongs to another tenant than the event.");
    if (subscription->state == SUBSCRIPTION_DISABLED)
        return action_refuse_disabled(operation);
    journal_replay(&operation->journal, event, subscription, event->priority);
    return true;
}

bool action_replay_range(struct operation *operation, const struct subscription *subscription,
                         struct task *task)
{
    if (subscription->state == SUBSCRIPTION_DISABLED)
        return action_refuse_disabled(operation);
    task->kind = TASK_REPLAY;
    task->subscription = subscription->id;
    task->tenant = subscription->tenant;
    task_begin(&operation->journal, task);
    return true;
}

void action_test(struct operation *operation, struct subscription *subscription,
                 struct event *event)
{
    bool every = strcmp(subscription->tenant, EVERY_TENANT) == 0;
    event->test = true;
    event->priority = PRIORITY_HIGH;
    event->created_ms = operation->journal.now_ms;
    event->tenant = g_strdup(every ? DEFAULT_TENANT : subscription->tenant);
    event->content_type = g_strdup("application/json");
    journal_publish(&operation->journal, event, subscription);
}

void action_erase_payload(struct operation *operation, const struct event *event)
{
    journal_cancel(&operation->journal, event, 0, "the payload was erased");
    store_erase_payload(operation->journal.store, event->id);
    operation->answer.status = 204;
}

void action_erase_after(struct operation *operation)
{
    if (operation->answer.status && !store_scrub(operation->journal.store))
        problem_busy(&operation->answer.problem,
                     "The payload is deleted, but a backup or a long read keeps it in the log for "
                     "now. Repeat this request to finish erasing it.");
}

void action_erase_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    lanes_forget_comparisons(operation->engine);
}
