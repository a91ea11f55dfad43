/* The tenants that have records: their aliases, and the pace of their deliveries. Main thread. */
#pragma once

#include "subscriptions/tenant.h"

struct roster *roster_new(void);
void roster_free(struct roster *roster);

/* `tenant` is NULL if the record is gone. */
void roster_note(struct roster *roster, const char *id, const struct tenant *tenant);

/* Lends the id of the tenant that has this id or alias, or returns NULL. */
const char *roster_resolve(const struct roster *roster, const char *name);

/* How long the tenant's `delivery_limit` keeps its next request waiting. */
int64_t roster_wait_ms(const struct roster *roster, const char *id);

/* Returns whether it has such a limit. */
bool roster_spend(struct roster *roster, const char *id);
