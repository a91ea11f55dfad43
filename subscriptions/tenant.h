/*
 * A tenant's record. A tenant needs none: it exists as soon as something names it. Whatever takes
 * a store runs on that store's thread.
 */
#pragma once

#include "core/actor.h"
#include "core/fields.h"
#include "core/units.h"
#include "store/store.h"

/* Start with a zeroed one. `g_auto(tenant_t)` clears it at the end of the scope. */
struct tenant {
    int64_t number; /* of its record, or 0 while it has none */
    char *id;       /* as on its events */
    char *name;
    char *alias;    /* a second id, which may change */
    char *metadata; /* JSON */
    struct rate publish_limit;
    struct rate delivery_limit;
    int64_t max_subscriptions, max_sources, max_schedules, max_tokens;
    int64_t created_ms;
    int64_t updated_ms;
};

extern const struct field tenant_fields[];

void tenant_clear(struct tenant *tenant);

typedef struct tenant tenant_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tenant_t, tenant_clear)

/* This leaves `number` alone: it is the resource's id. */
bool tenant_decode(struct span document, struct tenant *tenant);

/* Both give the defaults under this id, and false, if there is no record. The second tries aliases.
 */
bool tenant_load(struct store *store, const char *id, struct tenant *tenant);
bool tenant_find(struct store *store, const char *id_or_alias, struct tenant *tenant);

/* Sets the fields that a user's document has. A tenant with no id yet takes the document's. */
bool tenant_merge(struct tenant *tenant, const json_t *document, struct problem *problem);

/* Both fail with a 409 if another has its alias or, for a new one, its id. */
bool tenant_check_names(struct store *store, const struct tenant *tenant, struct problem *problem);
bool tenant_save(struct store *store, struct tenant *tenant, int64_t now_ms,
                 struct problem *problem);

/* Gives it a record if it has none, so that it is listed. */
void tenant_enrol(struct store *store, const char *id, int64_t now_ms);

/* Writes the members, without the braces around them. */
void tenant_emit(const struct tenant *tenant, GString *out);

/* Whether the actor may make one more of this kind for `id`. Only a tenant's own tokens are
 * limited. */
bool tenant_may_add(struct store *store, const struct actor *actor, const char *id,
                    enum resource_kind kind, struct problem *problem);
