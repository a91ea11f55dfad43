#include "core/actor.h"

#include "core/clock.h"

#include <string.h>

const char *const scope_names[] = {"", "publish", "read", "manage", NULL};

struct actor *actor_new(const struct actor *model)
{
    struct actor *actor = g_atomic_rc_box_new(struct actor);
    *actor = *model;
    actor->name = g_strdup(model->name);
    actor->tenant = g_strdup(model->tenant);
    return actor;
}

const struct actor *actor_ref(const struct actor *actor)
{
    return actor ? g_atomic_rc_box_acquire((struct actor *)actor) : NULL;
}

static void clear(gpointer box)
{
    struct actor *actor = box;
    g_free(actor->name);
    g_free(actor->tenant);
}

void actor_unref(const struct actor *actor)
{
    if (actor)
        g_atomic_rc_box_release_full((struct actor *)actor, clear);
}

const char *actor_tenant(const struct actor *actor)
{
    return actor ? actor->tenant : NULL;
}

bool actor_sees(const struct actor *actor, const char *tenant)
{
    return !actor_tenant(actor) || g_strcmp0(actor->tenant, tenant) == 0;
}

bool actor_may_name(const struct actor *actor, const char *tenant, struct problem *problem)
{
    return actor_sees(actor, tenant) ||
           problem_set(problem, 403, "tenant", "This token is only for the tenant \"%s\".",
                       actor->tenant);
}

bool actor_confine(const struct actor *actor, char **tenant, struct problem *problem)
{
    if (!*tenant)
        *tenant = g_strdup(actor_tenant(actor));
    return actor_may_name(actor, *tenant, problem);
}

bool actor_is_current(const struct actor *actor, struct problem *problem)
{
    if (actor && actor->revoked)
        return problem_set(problem, 401, NULL, "This token has been revoked.");
    return !actor || !actor->expires_ms || clock_wall_ms() < actor->expires_ms ||
           problem_set(problem, 401, NULL, "This token has expired.");
}
