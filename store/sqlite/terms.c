#include "store/sqlite/terms.h"

#include "core/clock.h"
#include "store/sql/events.h"
#include "store/sqlite/postings.h"

#include <string.h>
#include <xxhash.h>

enum {
    SEGMENT_EVENTS = 24 * 1024,
    SEGMENT_ENTRIES = 192 * 1024,
    FILTER_BLOCKS = 1024,
    BLOCK_BYTES = 64,
    FILTER_BYTES = FILTER_BLOCKS * BLOCK_BYTES,
};

/* About one false hit in 10,000 for a full segment, at one cache line for each test. */
struct filter {
    int64_t segment;
    int64_t newest_ms;
    uint8_t *bits;
};

struct terms {
    int64_t indexed; /* for a reader, the last segment when it began gathering */
    int64_t first, last;
    size_t events, entries;
    GByteArray *buckets[BUCKETS];
    struct filter filter; /* no bits until there is a key */
    GArray *filters;      /* of the stored segments with keys that still hold, oldest first */
};

static struct term term_of_text(const struct store *store, enum term_kind kind, const char *text)
{
    return (struct term){kind,
                         XXH3_64bits_withSeed(text, strlen(text), sqlite_of(store)->term_seed)};
}

static struct term term_of_route(const struct store *store, int64_t subscription)
{
    int64_t bytes = GINT64_TO_LE(subscription);
    return (struct term){TERM_ROUTE,
                         XXH3_64bits_withSeed(&bytes, sizeof bytes, sqlite_of(store)->term_seed)};
}

static struct term term_of_idempotency(const struct store *store, const char *tenant,
                                       const char *key)
{
    uint64_t seed = term_of_text(store, TERM_TENANT, tenant).hash;
    return (struct term){TERM_IDEMPOTENCY, XXH3_64bits_withSeed(key, strlen(key), seed)};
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
    struct terms *terms = sqlite_of(store)->terms;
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

/* Events above this id are in no segment yet. */
static int64_t terms_last_indexed(struct store *store)
{
    return SCALAR(store, "SELECT max(last) FROM segments");
}

static struct terms *terms_new(void)
{
    struct terms *terms = g_new0(struct terms, 1);
    terms->filters = g_array_new(FALSE, FALSE, sizeof(struct filter));
    g_array_set_clear_func(terms->filters, filter_clear);
    return terms;
}

/* A reader has no use for idempotency keys. */
static void add_events_after(struct store *store, int64_t id)
{
    ROWS rows = QUERY(store,
                      "SELECT id, created, tenant, type, key, iif(?, idempotency_key, NULL), routes"
                      " FROM events WHERE id > ? ORDER BY id",
                      INT(store->role == STORE_WRITER), INT(id));
    while (rows_next(rows)) {
        struct span route_bytes = column_span(rows, 6);
        size_t route_count = route_bytes.size / sizeof(int64_t);
        g_autofree int64_t *routes = copy_ids(route_bytes.data, route_count);
        terms_add(store, &(struct event){
                             .id = column_integer(rows, 0),
                             .created_ms = column_integer(rows, 1),
                             .tenant = (char *)column_text(rows, 2),
                             .type = (char *)column_text(rows, 3),
                             .key = (char *)column_text(rows, 4),
                             .idempotency_key = (char *)column_text(rows, 5),
                             .routes = routes,
                             .route_count = route_count,
                         });
    }
}

void terms_load(struct store *store)
{
    sqlite_of(store)->terms = terms_new();
    ROWS filters = QUERY(store,
                         "SELECT segment, newest, bits FROM key_filters"
                         " WHERE newest >= ? AND length(bits) = ? ORDER BY segment",
                         INT(clock_wall_ms() - IDEMPOTENCY_WINDOW_MS), INT(FILTER_BYTES));
    while (rows_next(filters)) {
        struct filter filter = {column_integer(filters, 0), column_integer(filters, 1),
                                g_memdup2(column_span(filters, 2).data, FILTER_BYTES)};
        g_array_append_val(sqlite_of(store)->terms->filters, filter);
    }

    int64_t indexed = terms_last_indexed(store);
    store->last_id = MAX(store->last_id, indexed);
    add_events_after(store, indexed);
}

static bool write_segment(struct store *store, int64_t keys_since_ms)
{
    const struct terms *terms = sqlite_of(store)->terms;
    store_begin(store);
    EXECUTE(store, "INSERT INTO segments VALUES (?, ?)", INT(terms->last), INT(terms->first));
    postings_write(store, terms->last, terms->buckets);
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
    struct terms *terms = sqlite_of(store)->terms;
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
        postings_delete(store, end);
    }
}

static void catch_up(struct store *store)
{
    if (!sqlite_of(store)->terms)
        sqlite_of(store)->terms = terms_new();
    struct terms *terms = sqlite_of(store)->terms;
    int64_t indexed = terms_last_indexed(store);
    /* A segment whose events are all gone is dropped as it is written. */
    if (indexed != terms->indexed || terms->entries > (size_t)2 * SEGMENT_ENTRIES) {
        clear_buckets(terms);
        terms->last = terms->indexed = indexed;
    }
    add_events_after(store, terms->last);
}

size_t terms_find(struct store *store, enum term_kind kind, struct value wanted,
                  struct id_range range, int64_t *ids, size_t limit)
{
    struct term term = kind == TERM_ROUTE ? term_of_route(store, wanted.integer)
                                          : term_of_text(store, kind, wanted.data);
    if (store->role == STORE_READER)
        catch_up(store);
    struct span newest = bucket_span(sqlite_of(store)->terms->buckets[bucket_of(term)]);
    size_t count = range.ascending ? 0 : bucket_find(newest, term, range, ids, limit);
    if (count < limit)
        count += postings_find(store, term, range, ids + count, limit - count);
    if (range.ascending)
        count += bucket_find(newest, term, range, ids + count, limit - count);
    return count;
}

struct event *terms_find_keyed_event(struct store *store, const char *tenant,
                                     const char *idempotency_key, int64_t since_ms)
{
    const struct terms *terms = sqlite_of(store)->terms;
    const struct id_range newest_first = {0, INT64_MAX, false};
    struct term term = term_of_idempotency(store, tenant, idempotency_key);

    for (size_t i = terms->filters->len + 1; i-- > 0;) {
        bool open = i == terms->filters->len;
        const struct filter *filter =
            open ? &terms->filter : &g_array_index(terms->filters, struct filter, i);
        if (filter->newest_ms < since_ms || !filter->bits ||
            !filter_probe(filter->bits, term.hash, false))
            continue;

        int64_t ids[16];
        size_t count = open ? bucket_find(bucket_span(terms->buckets[bucket_of(term)]), term,
                                          newest_first, ids, G_N_ELEMENTS(ids))
                            : postings_find_in(store, filter->segment, term, newest_first, ids,
                                               G_N_ELEMENTS(ids));
        for (size_t hit = 0; hit < count; hit++) {
            g_autoptr(event_t) event = store_get_event(store, ids[hit], false);
            if (event && event->created_ms >= since_ms && strcmp(event->tenant, tenant) == 0 &&
                g_strcmp0(event->idempotency_key, idempotency_key) == 0)
                return g_steal_pointer(&event);
        }
    }
    return NULL;
}
