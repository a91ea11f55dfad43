/* Verifying that what a store holds fits together. */
#pragma once

#include "store/store.h"

struct inventory {
    int64_t events;
    int64_t subscriptions;
    int64_t unfinished;
};

/* Reads everything, within a transaction. A problem calls the store by `name`. */
bool store_audit(struct store *store, const char *name, struct inventory *inventory,
                 struct problem *problem);

/* The same for the PostgreSQL database of a place, which nodes may be using. */
bool database_audit(const struct store_place *place, struct inventory *inventory,
                    struct problem *problem);
