#include "store/sqlite/postings.h"

enum {
    BUCKET_BITS = 8,
    /* Idempotency keys have their filters instead. */
    DIRECTED_BUCKETS = TERM_IDEMPOTENCY * BUCKETS_PER_KIND,
    BUCKETS_PER_TURN = 4,
    /* A bucket's directory is cut into parts by hash, each in a slot of its own. */
    PARTS = 32,
};

int bucket_of(struct term term)
{
    return (int)term.kind * BUCKETS_PER_KIND + (int)((term.hash >> 32) % BUCKETS_PER_KIND);
}

struct span bucket_span(const GByteArray *bucket)
{
    return bucket ? (struct span){(const char *)bucket->data, bucket->len} : (struct span){0};
}

size_t bucket_find(struct span bucket, struct term term, struct id_range range, int64_t *ids,
                   size_t limit)
{
    const struct entry *entries = (const struct entry *)bucket.data;
    size_t size = bucket.size / sizeof *entries;
    size_t count = 0;
    for (size_t i = 0; i < size && count < limit; i++) {
        const struct entry *entry = &entries[range.ascending ? i : size - 1 - i];
        int64_t id = GINT64_FROM_LE(entry->id);
        if (GUINT32_FROM_LE(entry->hash) == (uint32_t)term.hash && id >= range.low &&
            id <= range.high && (count == 0 || ids[count - 1] != id))
            ids[count++] = id;
    }
    return count;
}

static struct rows *query_bucket(struct store *store, int64_t segment, int bucket)
{
    return QUERY(store, "SELECT entries FROM postings WHERE bucket = ?",
                 INT(segment << BUCKET_BITS | bucket));
}

size_t postings_find_in(struct store *store, int64_t segment, struct term term,
                        struct id_range range, int64_t *ids, size_t limit)
{
    ROWS rows = query_bucket(store, segment, bucket_of(term));
    return rows_next(rows) ? bucket_find(column_span(rows, 0), term, range, ids, limit) : 0;
}

/* The segments after this one are in none of the slot's directories. */
static int64_t last_directed(struct store *store, int slot)
{
    return SCALAR(store, "SELECT max(last) FROM directories WHERE slot = ?", INT(slot));
}

struct finding {
    struct store *store;
    struct term term;
    struct id_range range;
    int64_t last_segment; /* that the range can touch */
    int64_t *ids;
    size_t count, limit;
};

static void find_in_segment(struct finding *finding, int64_t segment)
{
    finding->count +=
        postings_find_in(finding->store, segment, finding->term, finding->range,
                         finding->ids + finding->count, finding->limit - finding->count);
}

static void find_undirected(struct finding *finding, int slot)
{
    struct store *store = finding->store;
    int64_t low = MAX(finding->range.low, last_directed(store, slot) + 1);
#define SELECT_SEGMENTS "SELECT last FROM segments WHERE last BETWEEN ? AND ? ORDER BY last"
    ROWS segments =
        QUERY(store, finding->range.ascending ? SELECT_SEGMENTS : SELECT_SEGMENTS " DESC", INT(low),
              INT(finding->last_segment));
    while (finding->count < finding->limit && rows_next(segments))
        find_in_segment(finding, column_integer(segments, 0));
}

static void find_directed(struct finding *finding, int slot)
{
    struct id_range range = finding->range;
    range.high = finding->last_segment;
#define SELECT_DIRECTORIES                                                                         \
    "SELECT entries FROM directories WHERE slot = ? AND last >= ? AND first <= ? ORDER BY last"
    ROWS directories =
        QUERY(finding->store, range.ascending ? SELECT_DIRECTORIES : SELECT_DIRECTORIES " DESC",
              INT(slot), INT(range.low), INT(range.high));
    while (finding->count < finding->limit && rows_next(directories)) {
        struct span directory = column_span(directories, 0);
        size_t most = directory.size / sizeof(struct entry);
        g_autofree int64_t *segments = g_new(int64_t, most);
        size_t count = bucket_find(directory, finding->term, range, segments, most);
        for (size_t i = 0; i < count && finding->count < finding->limit; i++)
            find_in_segment(finding, segments[i]);
    }
}

size_t postings_find(struct store *store, struct term term, struct id_range range, int64_t *ids,
                     size_t limit)
{
    int slot = bucket_of(term) * PARTS + (int)((uint32_t)term.hash % PARTS);
    int64_t last = SCALAR(store, "SELECT min(last) FROM segments WHERE last >= ?", INT(range.high));
    struct finding finding = {store, term, range, last ? last : INT64_MAX, ids, .limit = limit};
    if (range.ascending)
        find_directed(&finding, slot);
    find_undirected(&finding, slot);
    if (!range.ascending)
        find_directed(&finding, slot);
    return finding.count;
}

/* Enters each hash that the segment has in the bucket, once. */
static void direct_segment(struct store *store, int64_t segment, int bucket,
                           GByteArray *const parts[PARTS])
{
    ROWS rows = query_bucket(store, segment, bucket);
    if (!rows_next(rows))
        return;
    struct span bytes = column_span(rows, 0);
    const struct entry *entries = (const struct entry *)bytes.data;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < bytes.size / sizeof *entries; i++) {
        struct entry entry = {entries[i].hash, GINT64_TO_LE(segment)};
        if ((i == 0 || entries[i - 1].hash != entry.hash) &&
            g_hash_table_add(seen, GUINT_TO_POINTER(entry.hash)))
            g_byte_array_append(parts[GUINT32_FROM_LE(entry.hash) % PARTS], (const uint8_t *)&entry,
                                sizeof entry);
    }
}

static void direct_bucket(struct store *store, int bucket)
{
    int slot = bucket * PARTS;
    GByteArray *parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = g_byte_array_new();

    int64_t first = 0, last = 0;
    ROWS segments = QUERY(store, "SELECT last FROM segments WHERE last > ? ORDER BY last",
                          INT(last_directed(store, slot)));
    while (rows_next(segments)) {
        last = column_integer(segments, 0);
        first = first ? first : last;
        direct_segment(store, last, bucket, parts);
    }
    for (int i = 0; i < PARTS; i++) {
        EXECUTE(store, "INSERT INTO directories VALUES (?, ?, ?, ?)", INT(slot + i), INT(first),
                INT(last), BLOB(bucket_span(parts[i])));
        g_byte_array_unref(parts[i]);
    }
    EXECUTE(store,
            "DELETE FROM directories WHERE slot >= ? AND slot < ? AND NOT EXISTS"
            " (SELECT 1 FROM segments WHERE last BETWEEN directories.first AND directories.last)",
            INT(slot), INT(slot + PARTS));
}

void postings_write(struct store *store, int64_t segment, GByteArray *const buckets[BUCKETS])
{
    for (int i = 0; i < BUCKETS; i++)
        if (buckets[i])
            EXECUTE(store, "INSERT INTO postings VALUES (?, ?)", INT(segment << BUCKET_BITS | i),
                    BLOB(bucket_span(buckets[i])));

    int64_t next_slot =
        SCALAR(store, "SELECT slot + 1 FROM directories ORDER BY rowid DESC LIMIT 1");
    for (int i = 0; i < BUCKETS_PER_TURN; i++)
        direct_bucket(store, (int)(next_slot / PARTS + i) % DIRECTED_BUCKETS);
}

void postings_delete(struct store *store, int64_t segment)
{
    EXECUTE(store, "DELETE FROM postings WHERE bucket >= ? AND bucket < ?",
            INT(segment << BUCKET_BITS), INT((segment + 1) << BUCKET_BITS));
    /* Otherwise they go at their bucket's next turn, which a quiet gateway may never reach. */
    if (!SCALAR(store, "SELECT 1 FROM segments LIMIT 1"))
        EXECUTE(store, "DELETE FROM directories");
}
