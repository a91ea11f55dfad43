#include "subscriptions/fallback.h"

#include "core/emit.h"

#include <string.h>

#define NAME "fallback.subscription"

static const struct field members[] = {
    {"subscription", FIELD_ID, offsetof(struct subscription, fallback), .prefix = ID_SUBSCRIPTION,
     .about = "the subscription that then gets the event"},
    {"after", FIELD_DURATION, offsetof(struct subscription, fallback_after_ms), "5m", .min = 100,
     .max = 30 * DAY_MS, .about = "how long a delivery may stay unfinished"},
    {0},
};

static const struct field whole[] = {{"fallback", FIELD_OBJECT, 0, .members = members}, {0}};

static void fallback_clear(void *subscription)
{
    fields_clear(members, subscription);
}

static bool fallback_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                           struct problem *problem)
{
    struct subscription *subscription = slot;
    if (!subscription->fallback)
        fields_init(members, subscription);
    json_auto_t *document = json_pack("{sO}", whole->name, value);
    return fields_merge(whole, subscription, document, FOR_USER, problem) &&
           (subscription->fallback ||
            problem_set(problem, 422, NAME,
                        NAME " is required; to have no fallback, set fallback to null."));
}

static void fallback_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct subscription *subscription = slot;
    if (subscription->fallback)
        fields_emit(whole, subscription, audience, out);
    else
        emit_null(out, name);
}

const struct field_custom fallback_field = {fallback_parse, fallback_emit, fallback_clear,
                                            .members = members};

bool fallback_check(struct store *store, const struct subscription *subscription,
                    const struct actor *actor, struct problem *problem)
{
    if (!subscription->fallback)
        return true;
    if (subscription->fallback == subscription->id)
        return problem_set(problem, 422, NAME, "A subscription cannot be its own fallback.");
    g_autoptr(subscription_t) other = subscription_load(store, subscription->fallback);
    if (!other || !actor_sees(actor, other->tenant))
        return problem_set(problem, 422, NAME, NAME " does not exist; create it first.");
    return strcmp(other->tenant, subscription->tenant) == 0 ||
           strcmp(other->tenant, EVERY_TENANT) == 0 ||
           problem_set(problem, 422, NAME, NAME " must be of the same tenant, or of tenant *.");
}
