#include "admin/actions.h"

#include "delivery/admission.h"
#include "delivery/erase.h"
#include "delivery/lane.h"
#include "subscriptions/fallback.h"
#include "subscriptions/rotation.h"
#include "subscriptions/tenant.h"

#include <string.h>

enum { TENANT_REPLAYS_A_MINUTE = 60 };

static bool merge(struct operation *operation, struct subscription *subscription,
                  const json_t *document)
{
    struct problem *problem = &operation->answer.problem;
    int64_t fallback = subscription->fallback;
    /* A fallback that has since been deleted does not stand in the way of other changes. */
    return subscription_merge(subscription, document,
                              operation->engine->options.transport.allowed_networks,
                              operation->journal.now_ms, problem) &&
           actor_may_name(operation->actor, subscription->tenant, problem) &&
           (subscription->fallback == fallback ||
            fallback_check(operation->journal.store, subscription, operation->actor, problem));
}

struct subscription *action_draft_subscription(const struct operation *operation)
{
    struct subscription *subscription = subscription_new();
    if (actor_tenant(operation->actor)) {
        g_free(subscription->tenant);
        subscription->tenant = g_strdup(operation->actor->tenant);
    }
    return subscription;
}

struct subscription *action_create_subscription(struct operation *operation, const json_t *document)
{
    g_autoptr(subscription_t) subscription = action_draft_subscription(operation);
    if (!merge(operation, subscription, document) ||
        !tenant_may_add(operation->journal.store, operation->actor, subscription->tenant,
                        RESOURCE_SUBSCRIPTION, &operation->answer.problem))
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
    enum format earlier = subscription->format;
    return merge(operation, subscription, document) &&
           action_save_subscription(operation, subscription, earlier);
}

bool action_save_subscription(struct operation *operation, struct subscription *subscription,
                              enum format earlier)
{
    if (!journal_save_subscription(&operation->journal, subscription, &operation->answer.problem))
        return false;
    if (earlier == FORMAT_CHANGES && subscription->format != FORMAT_CHANGES)
        task_begin(&operation->journal,
                   &(struct task){.kind = TASK_DRAIN, .subscription = subscription->id});
    return true;
}

bool action_rotate(struct operation *operation, struct subscription *subscription,
                   const json_t *document)
{
    struct problem *problem = &operation->answer.problem;
    return subscription_rotate(subscription, document, operation->journal.now_ms, problem) &&
           journal_save_subscription(&operation->journal, subscription, problem);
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

/* Tasks take turns, so one tenant could otherwise crowd out everyone's. */
static bool may_begin_replay(struct operation *operation)
{
    const char *tenant = actor_tenant(operation->actor);
    int64_t id = 0;
    if (!tenant ||
        !store_list_resources(operation->journal.store, RESOURCE_TASK, tenant, INT64_MAX,
                              TENANT_REPLAYS_A_MINUTE - 1, &id, 1) ||
        id < id_floor(operation->journal.now_ms - MINUTE_MS))
        return true;
    problem_set(&operation->answer.problem, 429, NULL, "A tenant may begin %d replays a minute.",
                TENANT_REPLAYS_A_MINUTE);
    operation->answer.problem.retry_after_s = 60;
    return false;
}

bool action_replay_range(struct operation *operation, const struct subscription *subscription,
                         struct task *task)
{
    if (subscription->state == SUBSCRIPTION_DISABLED)
        return action_refuse_disabled(operation);
    if (!may_begin_replay(operation))
        return false;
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
    g_free(event->tenant);
    event->tenant = g_strdup(every ? DEFAULT_TENANT : subscription->tenant);
    event->content_type = g_strdup("application/json");
    journal_publish_to(&operation->journal, event, &subscription, 1);
}

void action_submit_test(struct operation *operation, struct event *const *event, bool valid)
{
    if (!valid || !actor_tenant(operation->actor)) {
        operation_submit_if(operation, valid);
        return;
    }
    (*event)->test = true;
    (*event)->tenant = g_strdup(operation->actor->tenant);
    admission_submit(operation->engine->admission, operation, event, 1);
}

void action_erase_payload(struct operation *operation, const struct event *event)
{
    erase_payload_and_echoes(&operation->journal, event);
    operation->answer.status = 204;
}

void action_erase_after(struct operation *operation)
{
    if (operation->answer.status && !store_scrub(operation->journal.store))
        problem_busy(&operation->answer.problem,
                     "The payload is deleted, but a backup or a long read keeps it in the log for "
                     "now. Repeat this request to finish erasing it.");
}
