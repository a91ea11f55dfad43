/* Opening a store, its transactions, and the operations that are its driver's. */
#include "store/sql/queues.h"
#include "store/sql/resources.h"
#include "store/sql/tally_log.h"

struct store store_head(const struct driver *driver, enum store_role role, const uint8_t *key)
{
    return (struct store){driver, role, key, .tally_log = tally_log_new()};
}

struct store *store_open(const struct store_place *place, enum store_role role,
                         struct problem *problem)
{
    return (place->url ? postgres_open : sqlite_open)(place, role, problem);
}

void store_close(struct store *store)
{
    store->driver->close(store);
}

void store_begin(struct store *store)
{
    store->failed = false;
    store->written_through = 0;
    store->driver->begin(store);
}

bool store_has_failed(const struct store *store)
{
    return store->failed;
}

bool store_commit(struct store *store)
{
    if (store->role == STORE_WRITER) {
        tally_log_tend(store);
        queues_tend(store);
        /* Once, since each update of a row makes PostgreSQL's next in the transaction slower. */
        if (store->gave_id)
            resources_keep_last_id(store);
        store->gave_id = false;
    }
    bool committed = store->driver->commit(store);
    if (!committed)
        tally_log_forget(store->tally_log);
    return committed;
}

int64_t store_new_id(struct store *store)
{
    store->last_id = id_after(store->last_id, clock_wall_ms());
    store->gave_id = true;
    return store->last_id;
}

void store_tend(struct store *store)
{
    if (store->driver->tend)
        store->driver->tend(store);
}

bool store_scrub(struct store *store)
{
    return !store->driver->scrub || store->driver->scrub(store);
}

void store_shrink(struct store *store, int64_t bytes)
{
    if (store->driver->shrink)
        store->driver->shrink(store, bytes);
}

struct store_usage store_usage(struct store *store)
{
    return store->driver->usage(store);
}

bool store_takes_hints(const struct store *store)
{
    return sql_is_remote(store);
}

void store_foresee_key(struct store *store, const char *tenant, const char *idempotency_key)
{
    if (sql_is_remote(store))
        store->driver->foresee_key(store, tenant, idempotency_key);
}

struct event *store_find_keyed_event(struct store *store, const char *tenant,
                                     const char *idempotency_key, int64_t since_ms)
{
    return store->driver->find_keyed_event(store, tenant, idempotency_key, since_ms);
}
