#include "store/sql/sql.h"

#include "core/log.h"

void sql_fail(struct store *store, const char *reason)
{
    if (!store->logged_ms || clock_steady_ms() - store->logged_ms >= 10 * SECOND_MS) {
        store->logged_ms = clock_steady_ms();
        log_error("The database failed: %s.", reason);
    }
    store->failed = true;
}

struct rows *sql_query(struct store *store, enum manner manner, const char *sql,
                       const struct value *values)
{
    return store->failed ? NULL : store->driver->query(store, manner, sql, values);
}

int sql_write(struct store *store, enum manner manner, const char *sql, const struct value *values)
{
    return store->failed ? 0 : store->driver->write(store, manner, sql, values);
}

bool rows_next(struct rows *rows)
{
    return rows && !rows->store->failed && rows->store->driver->next(rows);
}

void rows_release(struct rows **rows)
{
    if (*rows)
        (*rows)->store->driver->release(*rows);
    *rows = NULL;
}

int64_t rows_scalar(struct rows *rows)
{
    int64_t value = rows_next(rows) ? column_integer(rows, 0) : 0;
    rows_release(&rows);
    return value;
}

size_t rows_integers(struct rows *rows, int64_t *values)
{
    size_t count = 0;
    while (rows_next(rows))
        values[count++] = column_integer(rows, 0);
    rows_release(&rows);
    return count;
}
