#include "store/sqlite/terms.h"

#include "core/clock.h"
#include "store/sqlite/events.h"

#include <string.h>
#include <xxhash.h>

enum {
    BUCKETS_PER_KIND = 32,
    BUCKET_BITS = 8,
    BUCKETS = TERM_KINDS * BUCKETS_PER_KIND,
    SEGMENT_EVENTS = 24 * 1024,
    SEGMENT_ENTRIES = 192 * 1024,
    FILTER_BLOCKS = 1024,
    BLOCK_BYTES = 64,
    FILTER_BYTES = FILTER_BLOCKS * BLOCK_BYTES,
};

/* Little-endian. */
struct __attribute__((packed)) entry {
    uint32_t hash;
    int64_t event;
};

/* About one false hit in 10,000 for a full segment, at one cache line for each test. */
struct filter {
    int64_t segment;
    int64_t newest_ms;
    uint8_t *bits;
};

struct terms {
    int64_t first, last;
    size_t events, entries;
    GByteArray *buckets[BUCKETS];
    struct filter filter; /* no bits until there is a key */
    GArray *filters;      /* of the stored segments with keys that still hold, oldest first */
};

struct term term_of_text(const struct store *store, enum term_kind kind, const char *text)
{
    return (struct term){kind, XXH3_64bits_withSeed(text, strlen(text), store->term_seed)};
}

struct term term_of_route(const struct store *store, int64_t subscription)
{
    int64_t bytes = GINT64_TO_LE(subscription);
    return (struct term){TERM_ROUTE, XXH3_64bits_withSeed(&bytes, sizeof bytes, store->term_seed)};
}

static struct term term_of_idempotency(const struct store *store, const char *tenant,
                                       const char *key)
{
    uint64_t seed = term_of_text(store, TERM_TENANT, tenant).hash;
    return (struct term){TERM_IDEMPOTENCY, XXH3_64bits_withSeed(key, strlen(key), seed)};
}

static int bucket_of(struct term term)
{
    return (int)term.kind * BUCKETS_PER_KIND + (int)((term.hash >> 32) % BUCKETS_PER_KIND);
}

/* Sets the seven bits of a key, or tests that all are set. */
static bool filter_probe(uint8_t *bits, uint64_t hash, bool set)
{
    uint8_t *block = bits + (hash >> 40) % FILTER_BLOCKS * BLOCK_BYTES;
    uint64_t picks = hash * UINT64_C(0x9e3779b97f4a7c15);
    for (int i = 0; i < 7; i++, picks <<= 9) {
        unsigned bit = (unsigned)(picks >> 55);
        if (set)
            block[bit / 8] |= (uint8_t)(1U << bit % 8);
        else if (!(block[bit / 8] & 1U << bit % 8))
            return false;
    }
    return true;
}

static void add_entry(struct terms *terms, struct term term, int64_t event)
{
    struct entry entry = {GUINT32_TO_LE((uint32_t)term.hash), GINT64_TO_LE(event)};
    GByteArray **bucket = &terms->buckets[bucket_of(term)];
    if (!*bucket)
        *bucket = g_byte_array_new();
    g_byte_array_append(*bucket, (const uint8_t *)&entry, sizeof entry);
    terms->entries++;
}

void terms_add(struct store *store, const struct event *event)
{
    struct terms *terms = store->terms;
    if (terms->events++ == 0)
        terms->first = event->id;
    terms->last = event->id;

    add_entry(terms, term_of_text(store, TERM_TENANT, event->tenant), event->id);
    add_entry(terms, term_of_text(store, TERM_TYPE, event->type), event->id);
    if (event->key)
        add_entry(terms, term_of_text(store, TERM_KEY, event->key), event->id);
    for (size_t i = 0; i < MAX(event->route_count, 1); i++)
        add_entry(terms, term_of_route(store, event->route_count ? event->routes[i] : 0),
                  event->id);
    if (!event->idempotency_key)
        return;

    struct term key = term_of_idempotency(store, event->tenant, event->idempotency_key);
    add_entry(terms, key, event->id);
    if (!terms->filter.bits)
        terms->filter.bits = g_malloc0(FILTER_BYTES);
    filter_probe(terms->filter.bits, key.hash, true);
    terms->filter.newest_ms = MAX(terms->filter.newest_ms, event->created_ms);
}

static void filter_clear(void *filter)
{
    g_free(((struct filter *)filter)->bits);
}

static void clear_buckets(struct terms *terms)
{
    for (int i = 0; i < BUCKETS; i++)
        g_clear_pointer(&terms->buckets[i], g_byte_array_unref);
    terms->events = terms->entries = 0;
}

void terms_free(struct terms *terms)
{
    if (!terms)
        return;
    clear_buckets(terms);
    filter_clear(&terms->filter);
    g_array_unref(terms->filters);
    g_free(terms);
}

int64_t terms_last_indexed(struct store *store)
{
    return SCALAR(store, "SELECT max(last) FROM segments");
}

void terms_load(struct store *store)
{
    store->terms = g_new0(struct terms, 1);
    store->terms->filters = g_array_new(FALSE, FALSE, sizeof(struct filter));
    g_array_set_clear_func(store->terms->filters, filter_clear);

    ROWS filters = QUERY(store,
                         "SELECT segment, newest, bits FROM key_filters"
                         " WHERE newest >= ? AND length(bits) = ? ORDER BY segment",
                         INT(clock_wall_ms() - IDEMPOTENCY_WINDOW_MS), INT(FILTER_BYTES));
    while (database_next(store, filters)) {
        struct filter filter = {sqlite3_column_int64(filters, 0), sqlite3_column_int64(filters, 1),
                                g_memdup2(column_span(filters, 2).data, FILTER_BYTES)};
        g_array_append_val(store->terms->filters, filter);
    }

    int64_t indexed = terms_last_indexed(store);
    store->last_id = MAX(store->last_id, indexed);
    ROWS events = QUERY(store, SELECT_EVENTS "WHERE id > ? ORDER BY id", INT(indexed));
    while (database_next(store, events)) {
        g_autoptr(event_t) event = event_from_row(events);
        terms_add(store, event);
    }
}

static struct span bucket_span(const GByteArray *bucket)
{
    return bucket ? (struct span){(const char *)bucket->data, bucket->len} : (struct span){0};
}

static bool write_segment(struct store *store, int64_t keys_since_ms)
{
    const struct terms *terms = store->terms;
    store_begin(store);
    EXECUTE(store, "INSERT INTO segments VALUES (?, ?)", INT(terms->last), INT(terms->first));
    for (int i = 0; i < BUCKETS; i++)
        if (terms->buckets[i])
            EXECUTE(store, "INSERT INTO postings VALUES (?, ?)",
                    INT(terms->last << BUCKET_BITS | i), BLOB(bucket_span(terms->buckets[i])));
    struct span bits = {(const char *)terms->filter.bits, FILTER_BYTES};
    if (bits.data)
        EXECUTE(store, "INSERT INTO key_filters VALUES (?, ?, ?)", INT(terms->last),
                INT(terms->filter.newest_ms), BLOB(bits));
    EXECUTE(store, "DELETE FROM key_filters WHERE newest < ?", INT(keys_since_ms));
    /* Everything in it may have been pruned already. */
    terms_prune(store, terms->first, terms->last);
    return store_commit(store);
}

void terms_tend(struct store *store)
{
    struct terms *terms = store->terms;
    if (store->failed || (terms->events < SEGMENT_EVENTS && terms->entries < SEGMENT_ENTRIES) ||
        !write_segment(store, clock_wall_ms() - IDEMPOTENCY_WINDOW_MS))
        return;

    terms->filter.segment = terms->last;
    if (terms->filter.bits)
        g_array_append_val(terms->filters, terms->filter);
    terms->filter = (struct filter){0};
    clear_buckets(terms);

    int64_t oldest = SCALAR(store, "SELECT min(segment) FROM key_filters");
    while (!store->failed && terms->filters->len &&
           (!oldest || g_array_index(terms->filters, struct filter, 0).segment < oldest))
        g_array_remove_index(terms->filters, 0);
}

void terms_prune(struct store *store, int64_t first, int64_t last)
{
    for (int64_t from = first; from <= last;) {
        int64_t end = SCALAR(store, "SELECT min(last) FROM segments WHERE last >= ?", INT(from));
        if (!end)
            return;
        from = end + 1;
        if (!EXECUTE(store,
                     "DELETE FROM segments WHERE last = ?"
                     " AND NOT EXISTS (SELECT 1 FROM events WHERE id BETWEEN first AND last)",
                     INT(end)))
            continue;
        EXECUTE(store, "DELETE FROM key_filters WHERE segment = ?", INT(end));
        EXECUTE(store, "DELETE FROM postings WHERE bucket >= ? AND bucket < ?",
                INT(end << BUCKET_BITS), INT(from << BUCKET_BITS));
    }
}

struct range {
    int64_t low, high;
    bool ascending;
};

static size_t scan_bucket(struct span bucket, struct term term, struct range range, int64_t *ids,
                          size_t limit)
{
    const struct entry *entries = (const struct entry *)bucket.data;
    size_t size = bucket.size / sizeof *entries;
    size_t count = 0;
    for (size_t i = 0; i < size && count < limit; i++) {
        const struct entry *entry = &entries[range.ascending ? i : size - 1 - i];
        int64_t event = GINT64_FROM_LE(entry->event);
        if (GUINT32_FROM_LE(entry->hash) == (uint32_t)term.hash && event >= range.low &&
            event <= range.high && (count == 0 || ids[count - 1] != event))
            ids[count++] = event;
    }
    return count;
}

static size_t scan_segment(struct store *store, int64_t segment, struct term term,
                           struct range range, int64_t *ids, size_t limit)
{
    ROWS rows = QUERY(store, "SELECT entries FROM postings WHERE bucket = ?",
                      INT(segment << BUCKET_BITS | bucket_of(term)));
    return database_next(store, rows) ? scan_bucket(column_span(rows, 0), term, range, ids, limit)
                                      : 0;
}

size_t terms_find(struct store *store, struct term term, int64_t low, int64_t high, bool ascending,
                  int64_t *ids, size_t limit)
{
    ROWS segments = QUERY(
        store,
        ascending ? "SELECT last FROM segments WHERE last >= ? AND first <= ? ORDER BY last"
                  : "SELECT last FROM segments WHERE last >= ? AND first <= ? ORDER BY last DESC",
        INT(low), INT(high));
    size_t count = 0;
    while (count < limit && database_next(store, segments))
        count += scan_segment(store, sqlite3_column_int64(segments, 0), term,
                              (struct range){low, high, ascending}, ids + count, limit - count);
    return count;
}

struct event *store_find_keyed_event(struct store *store, const char *tenant,
                                     const char *idempotency_key, int64_t since_ms)
{
    const struct terms *terms = store->terms;
    const struct range newest_first = {0, INT64_MAX, false};
    struct term term = term_of_idempotency(store, tenant, idempotency_key);

    for (size_t i = terms->filters->len + 1; i-- > 0;) {
        bool open = i == terms->filters->len;
        const struct filter *filter =
            open ? &terms->filter : &g_array_index(terms->filters, struct filter, i);
        if (filter->newest_ms < since_ms || !filter->bits ||
            !filter_probe(filter->bits, term.hash, false))
            continue;

        int64_t ids[16];
        size_t count =
            open ? scan_bucket(bucket_span(terms->buckets[bucket_of(term)]), term, newest_first,
                               ids, G_N_ELEMENTS(ids))
                 : scan_segment(store, filter->segment, term, newest_first, ids, G_N_ELEMENTS(ids));
        for (size_t hit = 0; hit < count; hit++) {
            g_autoptr(event_t) event = store_get_event(store, ids[hit], false);
            if (event && event->created_ms >= since_ms && strcmp(event->tenant, tenant) == 0 &&
                g_strcmp0(event->idempotency_key, idempotency_key) == 0)
                return g_steal_pointer(&event);
        }
    }
    return NULL;
}
