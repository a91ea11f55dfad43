#include "admin/configuration/references.h"

#include "admin/configuration/picture.h"
#include "delivery/origins/schedule.h"
#include "subscriptions/event_type.h"

#include <string.h>

#define FIELD "fallback.subscription"

struct reference {
    char *name;
    char *tenant;
    char *after;
};

static const struct field members[] = {
    {"subscription", FIELD_TEXT, offsetof(struct reference, name), .max = KEY_MAX},
    {"tenant", FIELD_TEXT, offsetof(struct reference, tenant), .max = TENANT_MAX},
    {"after", FIELD_TEXT, offsetof(struct reference, after), .max = UNIT_TEXT_SIZE},
    {0},
};

static const struct field whole[] = {{"fallback", FIELD_OBJECT, 0, .members = members}, {0}};

static bool resolve(struct plan *plan, const struct step *step, const struct reference *reference,
                    struct problem *problem)
{
    const char *tenant = reference->tenant ? reference->tenant : step->tenant;
    if (!reference->name)
        return problem_set(problem, 422, FIELD, FIELD " is required: the other one's name.");
    if (strcmp(tenant, step->tenant) != 0 && strcmp(tenant, EVERY_TENANT) != 0)
        return problem_set(problem, 422, "fallback.tenant",
                           "fallback.tenant must be the subscription's own, or *.");

    const struct step *other = plan_find(plan, step->section, tenant, reference->name);
    int64_t id = other ? other->id : plan_look_up(plan, step->section, tenant, reference->name);
    if (!id)
        return problem_set(problem, 422, FIELD, "The tenant %s has no subscription named %s.",
                           tenant, reference->name);
    if (id == step->id)
        return problem_set(problem, 422, FIELD, "A subscription cannot be its own fallback.");
    if (other && other->action == ACTION_DELETE)
        return problem_set(problem, 422, FIELD, "%s is no longer listed, and would be pruned.",
                           reference->name);
    char text[ID_TEXT_SIZE];
    json_object_set_new(step->document, "fallback",
                        json_pack("{ssss*}", "subscription", id_format(ID_SUBSCRIPTION, id, text),
                                  "after", reference->after));
    return true;
}

bool references_resolve(struct plan *plan, const struct step *step, struct problem *problem)
{
    json_t *fallback = json_object_get(step->document, "fallback");
    if (step->section != &subscription_section || !fallback || json_is_null(fallback))
        return true;
    json_auto_t *document = json_is_string(fallback)
                                ? json_pack("{s{sO}}", "fallback", "subscription", fallback)
                                : json_pack("{sO}", "fallback", fallback);
    struct reference reference = {0};
    bool resolved = fields_merge(whole, &reference, document, FOR_USER, problem) &&
                    resolve(plan, step, &reference, problem);
    fields_clear(whole, &reference);
    return resolved;
}

void references_name(struct store *store, GHashTable *planned, json_t *picture)
{
    json_t *fallback = json_object_get(picture, "fallback");
    if (!json_is_object(fallback))
        return;
    int64_t id = id_parse(ID_SUBSCRIPTION, picture_text(fallback, "subscription"));
    const struct step *step = planned ? g_hash_table_lookup(planned, &id) : NULL;
    g_autoptr(subscription_t) stored = step ? NULL : subscription_load(store, id);
    if (!step && !stored) {
        json_object_set_new(picture, "fallback", json_null());
        return;
    }
    const char *name = step ? step->name : stored->name;
    const char *tenant = step ? step->tenant : stored->tenant;
    if (name)
        json_object_set_new(fallback, "subscription", json_string(name));
    if (strcmp(tenant, picture_text(picture, "tenant")) != 0)
        json_object_set_new(fallback, "tenant", json_string(tenant));
}

bool references_check_type(const struct plan *plan, const struct step *step,
                           struct problem *problem)
{
    const struct schedule *schedule = step->after;
    if (step->section != &schedule_section || !schedule)
        return true;
    const struct step *planned = plan_find(plan, &event_type_section, NULL, schedule->type);
    if (!planned || planned->action == ACTION_NONE || planned->action == ACTION_LEAVE)
        return schedule_check_catalogue(plan->operation->journal.store, step->after, step->before,
                                        problem);
    const struct event_type *type = planned->after;
    return !plan->operation->engine->options.require_event_types || (type && !type->archived) ||
           event_type_refuse(schedule->type, problem);
}
