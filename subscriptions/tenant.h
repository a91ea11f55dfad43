/* A tenant's settings. A tenant needs none: it exists as soon as something names it. */
#pragma once

#include "core/fields.h"
#include "core/units.h"
#include "store/store.h"

struct tenant {
    struct rate publish_limit;
};

extern const struct field tenant_fields[];

bool tenant_decode(struct span document, struct tenant *tenant);

/* These run on the store's thread. Loading gives the defaults if nothing is stored. */
struct tenant tenant_load(struct store *store, const char *id);
void tenant_save(struct store *store, const char *id, const struct tenant *tenant);
void tenant_delete(struct store *store, const char *id);
