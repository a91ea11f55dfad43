/*
 * Whom a request, and the work that it causes, is for. Counted references may be held on any
 * thread. NULL stands for the gateway itself, or for a route that takes no token, and sees all.
 */
#pragma once

#include "core/answer.h"

#include <stdint.h>

enum token_scope { SCOPE_NONE, SCOPE_PUBLISH, SCOPE_READ, SCOPE_MANAGE };
extern const char *const scope_names[];

struct actor {
    int64_t token; /* its id, or 0 for the operator's own */
    char *name;    /* may be NULL */
    enum token_scope scope;
    char *tenant; /* the only one that it may touch, or NULL for all */
    bool portal;
    int64_t expires_ms; /* 0 for never */
    bool revoked;       /* for the main thread alone */
};

/* Copies `model`, with its texts. */
struct actor *actor_new(const struct actor *model);

/* Both take NULL. */
const struct actor *actor_ref(const struct actor *actor);
void actor_unref(const struct actor *actor);

/* The tenant that it is confined to, or NULL. */
const char *actor_tenant(const struct actor *actor);

/* If not, answer exactly as though the thing did not exist. */
bool actor_sees(const struct actor *actor, const char *tenant);

/* For a tenant that a request names. Sets a 403, which is the same whether or not it exists. */
bool actor_may_name(const struct actor *actor, const char *tenant, struct problem *problem);

/* The same, after replacing a NULL with a copy of the actor's own tenant, if it has one. */
bool actor_confine(const struct actor *actor, char **tenant, struct problem *problem);

/* Main thread. Sets a 401 if its token has been revoked or has expired. */
bool actor_is_current(const struct actor *actor, struct problem *problem);
