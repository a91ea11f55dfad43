/* What relates one delivery of a subscription to others: storms, pins and manifests. */
#include "store/sql/events.h"

bool store_get_storm(struct store *store, struct storm *storm)
{
    ROWS rows =
        QUERY(store, "SELECT ends, followers, event FROM storms WHERE subscription = ? AND key = ?",
              INT(storm->subscription), INT(storm->key));
    if (!rows_next(rows))
        return false;
    storm->ends_ms = column_integer(rows, 0);
    storm->followers = (int)column_integer(rows, 1);
    storm->event = column_integer(rows, 2);
    return true;
}

void store_put_storm(struct store *store, const struct storm *storm)
{
    WRITE(store,
          "INSERT INTO storms VALUES (?, ?, ?, ?, ?) ON CONFLICT (subscription, key)"
          " DO UPDATE SET ends = ?3, followers = ?4, event = ?5",
          INT(storm->subscription), INT(storm->key), INT(storm->ends_ms), INT(storm->followers),
          INT(storm->event));
}

int64_t store_pin(struct store *store, int64_t subscription, int64_t key, int64_t event)
{
    GATHER(store, "INSERT INTO pins VALUES (?, ?, ?) ON CONFLICT DO NOTHING", INT(event),
           INT(subscription), INT(key));
    return SCALAR(store,
                  "SELECT max(event) FROM pins WHERE subscription = ? AND key = ? AND event < ?",
                  INT(subscription), INT(key), INT(event));
}

bool store_unpin(struct store *store, int64_t subscription, int64_t event)
{
    return event
               ? EXECUTE(store, "DELETE FROM pins WHERE event = ? AND subscription = ?", INT(event),
                         INT(subscription))
               : EXECUTE(store,
                         "DELETE FROM pins WHERE (event, subscription) IN"
                         " (SELECT event, subscription FROM pins WHERE subscription = ? LIMIT 256)",
                         INT(subscription));
}

void store_put_manifest(struct store *store, const struct manifest *manifest)
{
    g_autofree int64_t *events = copy_ids(manifest->events, manifest->count);
    struct span members = {(const char *)events, manifest->count * sizeof *events};

    WRITE(store, "INSERT INTO manifests VALUES (?, ?, ?)", INT(manifest->batch),
          INT(manifest->subscription), BLOB(members));
}

void store_delete_manifest(struct store *store, int64_t batch)
{
    WRITE(store, "DELETE FROM manifests WHERE batch = ?", INT(batch));
}

bool store_next_manifest(struct store *store, struct manifest *manifest)
{
    ROWS rows = QUERY(store,
                      "SELECT batch, subscription, members FROM manifests"
                      " WHERE batch > ? ORDER BY batch LIMIT 1",
                      INT(manifest->batch));
    if (!rows_next(rows))
        return false;
    struct span members = column_span(rows, 2);
    size_t count = members.size / sizeof *manifest->events;
    *manifest = (struct manifest){column_integer(rows, 0), column_integer(rows, 1),
                                  copy_ids(members.data, count), count};
    return true;
}
