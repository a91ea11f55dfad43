#include "delivery/monitor/condition.h"

#include "delivery/cluster/reports.h"

#include <string.h>

const char *const condition_names[] = {CONDITION_NAMES, NULL};

enum condition condition_holding(const struct engine *engine,
                                 const struct subscription *subscription)
{
    if (subscription->state != SUBSCRIPTION_ACTIVE)
        return subscription->state == SUBSCRIPTION_PAUSED ? CONDITION_PAUSED : CONDITION_DISABLED;
    struct lane_status status = reports_status(lane_find(engine, subscription->id));
    if (status.unreachable)
        return CONDITION_UNREACHABLE;
    return status.held_until_ms ? CONDITION_THROTTLED : CONDITION_HEALTHY;
}

enum condition condition_of(const struct engine *engine, const struct subscription *subscription)
{
    enum condition holding = condition_holding(engine, subscription);
    return holding == CONDITION_HEALTHY && subscription->failing_since_ms ? CONDITION_FAILING
                                                                          : holding;
}

struct patient {
    int64_t id;
    struct subscription *subscription;
    char *error;
};

struct sick_list {
    GHashTable *patients; /* a set, by their first member */
};

static void patient_free(void *item)
{
    struct patient *patient = item;
    subscription_unref(patient->subscription);
    g_free(patient->error);
    g_free(patient);
}

struct sick_list *sick_list_new(void)
{
    struct sick_list *list = g_new(struct sick_list, 1);
    list->patients = g_hash_table_new_full(hash_id, g_int64_equal, patient_free, NULL);
    return list;
}

void sick_list_free(struct sick_list *list)
{
    g_hash_table_unref(list->patients);
    g_free(list);
}

void sick_list_add(struct sick_list *list, struct subscription *subscription, const char *error)
{
    struct patient patient = {subscription->id, subscription_ref(subscription),
                              g_strdup(error ? error : sick_list_error(list, subscription->id))};
    g_hash_table_add(list->patients, g_memdup2(&patient, sizeof patient));
}

void sick_list_review(struct sick_list *list, struct subscription *subscription)
{
    if (subscription->state != SUBSCRIPTION_ACTIVE || subscription->failing_since_ms ||
        g_hash_table_contains(list->patients, &subscription->id))
        sick_list_add(list, subscription, NULL);
}

void sick_list_remove(struct sick_list *list, int64_t subscription)
{
    g_hash_table_remove(list->patients, &subscription);
}

const char *sick_list_error(const struct sick_list *list, int64_t subscription)
{
    const struct patient *patient = g_hash_table_lookup(list->patients, &subscription);
    return patient ? patient->error : NULL;
}

GArray *sick_list_read(struct sick_list *list, const struct engine *engine, const char *tenant)
{
    GArray *diagnoses = g_array_new(FALSE, FALSE, sizeof(struct diagnosis));
    GHashTableIter each;
    g_hash_table_iter_init(&each, list->patients);
    for (void *item; g_hash_table_iter_next(&each, &item, NULL);) {
        const struct subscription *subscription = ((struct patient *)item)->subscription;
        if (tenant && strcmp(tenant, subscription->tenant) != 0)
            continue;
        struct diagnosis diagnosis = {subscription->id, condition_of(engine, subscription)};
        const struct lane *lane = lane_find(engine, subscription->id);
        if (diagnosis.condition != CONDITION_HEALTHY)
            g_array_append_val(diagnoses, diagnosis);
        else if (!lane || !lane->health.failing_since_ms)
            g_hash_table_iter_remove(&each);
    }
    return diagnoses;
}
