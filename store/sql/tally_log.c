#include "store/sql/tally_log.h"

/* A short row takes as long to read as this many more bytes would. */
enum { ROW_BYTES = 100, SLACK_BYTES = 64 * 1024 };

struct tally_log {
    struct tallies *changes;
    struct tallies *sum; /* of the rows from `first` to `last` */
    int64_t first, last;
    int64_t first_bytes, later_bytes; /* of that first row, and of the others, read or not */
};

struct tally_log *tally_log_new(void)
{
    struct tally_log *log = g_new(struct tally_log, 1);
    *log = (struct tally_log){tallies_new(), .sum = tallies_new()};
    return log;
}

void tally_log_free(struct tally_log *log)
{
    if (!log)
        return;
    tallies_free(log->changes);
    tallies_free(log->sum);
    g_free(log);
}

struct tallies *tally_log_changes(struct store *store)
{
    return store->tally_log->changes;
}

void tally_log_forget(struct tally_log *log)
{
    tallies_clear(log->changes);
    log->first = -1;
}

/* Returns the size of the row. */
static int64_t append(struct store *store, const struct tallies *tallies)
{
    g_autoptr(GBytes) bytes = tallies_encode(tallies);
    struct span row = span_of_bytes(bytes);
    if (row.size)
        WRITE(store, "INSERT INTO tallies SELECT coalesce(max(id), 0) + 1, ? FROM tallies",
              BLOB(row));
    return (int64_t)row.size;
}

static bool append_changes(struct store *store)
{
    struct tally_log *log = store->tally_log;
    int64_t bytes = append(store, log->changes);
    tallies_clear(log->changes);
    log->later_bytes += bytes ? bytes + ROW_BYTES : 0;
    return bytes;
}

const struct tallies *store_tallies(struct store *store)
{
    struct tally_log *log = store->tally_log;
    append_changes(store);
    int64_t first = SCALAR(store, "SELECT min(id) FROM tallies");
    if (first != log->first) {
        tallies_clear(log->sum);
        log->first = first;
        log->last = 0;
    }
    ROWS rows =
        QUERY(store, "SELECT id, entries FROM tallies WHERE id > ? ORDER BY id", INT(log->last));
    while (rows_next(rows)) {
        log->last = column_integer(rows, 0);
        tallies_add_encoded(log->sum, column_span(rows, 1));
    }
    return log->sum;
}

/* The sum is always written, even if empty, so that no id is used twice. */
static void sum_up(struct store *store)
{
    struct tally_log *log = store->tally_log;
    g_autoptr(GBytes) bytes = tallies_encode(store_tallies(store));
    struct span row = span_of_bytes(bytes);
    WRITE(store, "DELETE FROM tallies WHERE id >= ?", INT(log->first));
    WRITE(store, "INSERT INTO tallies VALUES (?, ?)", INT(log->last + 1), BLOB(row));
    log->first_bytes = (int64_t)row.size;
    log->later_bytes = 0;
}

void tally_log_tend(struct store *store)
{
    struct tally_log *log = store->tally_log;
    if (!append_changes(store))
        return;
    if (!log->first_bytes) {
        log->first_bytes =
            SCALAR(store, "SELECT coalesce(length(entries), 1) FROM tallies ORDER BY id LIMIT 1");
        log->later_bytes = SCALAR(store, "SELECT sum(length(entries)) + count(*) * ? FROM tallies",
                                  INT(ROW_BYTES)) -
                           log->first_bytes;
    }
    /* In proportion, so that each change bears a constant share of summing up. */
    if (log->later_bytes > 2 * log->first_bytes + SLACK_BYTES)
        sum_up(store);
}
