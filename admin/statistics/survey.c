#include "admin/statistics/survey.h"

#include "core/emit.h"

void survey_start(struct request *request, struct engine *engine, const struct operation_kind *kind,
                  const struct field *fields)
{
    struct survey *survey = (struct survey *)call_new(request, engine, kind, NULL);
    struct operation *operation = &survey->call.operation;
    struct problem *problem = &operation->answer.problem;
    char **tenant = &survey->call.search.tenant;
    bool valid = request_query(request, fields, survey, problem) &&
                 actor_confine(operation->actor, tenant, problem);
    if (valid)
        survey->diagnoses = sick_list_read(engine->monitor->sick_list, engine, *tenant);
    operation_submit_if(operation, valid);
}

void survey_clear(struct operation *operation)
{
    g_clear_pointer(&((struct survey *)operation)->diagnoses, g_array_unref);
    call_clear(operation);
}

void survey_prepare(struct survey *survey)
{
    g_array_sort(survey->diagnoses, compare_ids);
    survey->tallies = store_tallies(survey->call.operation.journal.store);
}

static void collect_id(void *ids, const struct resource *resource)
{
    g_array_append_vals(ids, &resource->id, 1);
}

GArray *survey_ids(const struct survey *survey, int64_t after, size_t limit)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    store_visit_resources(survey->call.operation.journal.store, RESOURCE_SUBSCRIPTION,
                          survey->call.search.tenant, after, limit, collect_id, ids);
    return ids;
}

struct standing survey_standing(const struct survey *survey, int64_t subscription)
{
    guint at = 0;
    bool unwell = g_array_binary_search(survey->diagnoses, &subscription, compare_ids, &at);
    return (struct standing){
        tallies_get(survey->tallies, subscription),
        .condition = unwell ? g_array_index(survey->diagnoses, struct diagnosis, at).condition
                            : CONDITION_HEALTHY,
    };
}

void standings_find_oldest(struct store *store, struct standing *standings, size_t count)
{
    g_autoptr(GArray) behind = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (size_t i = 0; i < count; i++)
        if (tally_backlog(&standings[i].tally))
            g_array_append_val(behind, standings[i].tally.subscription);
    if (behind->len == 0)
        return;
    g_array_sort(behind, compare_ids);
    g_autofree int64_t *events = g_new(int64_t, behind->len);
    store_find_oldest(store, (const int64_t *)behind->data, behind->len, events);

    for (size_t i = 0; i < count; i++) {
        guint at = 0;
        if (!g_array_binary_search(behind, &standings[i].tally.subscription, compare_ids, &at))
            continue;
        g_autoptr(event_t) event = store_get_event(store, events[at], false);
        standings[i].oldest_ms = event ? MAX(event->created_ms, event->deliver_ms) : 0;
    }
}

static void sum_up_tenant(struct survey *survey)
{
    g_autoptr(GArray) ids = survey_ids(survey, 0, INT_MAX);
    g_autofree struct standing *standings = g_new(struct standing, ids->len);
    for (guint i = 0; i < ids->len; i++)
        standings[i] = survey_standing(survey, g_array_index(ids, int64_t, i));
    standings_find_oldest(survey->call.operation.journal.store, standings, ids->len);

    struct standing *sum = &survey->sum;
    for (guint i = 0; i < ids->len; i++) {
        tally_add(&sum->tally, &standings[i].tally);
        if (standings[i].oldest_ms && (!sum->oldest_ms || standings[i].oldest_ms < sum->oldest_ms))
            sum->oldest_ms = standings[i].oldest_ms;
    }
    survey->subscriptions = ids->len;
}

void survey_sum_up(struct operation *operation)
{
    struct survey *survey = (struct survey *)operation;
    struct store *store = operation->journal.store;
    survey_prepare(survey);
    if (survey->call.search.tenant) {
        sum_up_tenant(survey);
    } else {
        survey->sum = survey_standing(survey, 0);
        standings_find_oldest(store, &survey->sum, 1);
        survey->subscriptions = (int64_t)registry_count(operation->journal.registry);
        survey->usage = store_usage(store);
    }
    for (guint i = 0; i < survey->diagnoses->len; i++)
        survey->by_condition[g_array_index(survey->diagnoses, struct diagnosis, i).condition]++;
    /* One of them may have been deleted since. */
    survey->subscriptions = MAX(survey->subscriptions, survey->diagnoses->len);
    survey->by_condition[CONDITION_HEALTHY] = survey->subscriptions - survey->diagnoses->len;
}

int64_t standing_age_ms(const struct standing *standing)
{
    return standing->oldest_ms ? MAX(clock_wall_ms() - standing->oldest_ms, 0) : 0;
}

void standing_emit(const struct standing *standing, GString *out)
{
    emit_integer(out, "pending", standing->tally.pending);
    emit_integer(out, "awaiting", standing->tally.awaiting);
    emit_integer(out, "completed", standing->tally.completed);
    emit_integer(out, "failed", standing->tally.failed);
    emit_time(out, "oldest_unfinished_at", standing->oldest_ms);
    emit_integer(out, "oldest_age_ms", standing_age_ms(standing));
}
