/*
 * Look-ups by key, many to a round trip. One that has not been answered in this transaction is sent
 * along with some of those foreseen after it: more each time, so that little is fetched in vain.
 */
#include "core/loop.h"
#include "store/postgres/postgres.h"

#include <string.h>
#include <xxhash.h>

enum { READER_CHUNK_FIRST = 32, WRITER_CHUNK_FIRST = 256, CHUNK_MAX = 1024, RESULTS_MAX = 512 };

/* The look-ups of one statement. */
struct shelf {
    GHashTable *entries;
    GQueue unanswered; /* in the order foreseen */
    size_t chunk;
};

struct entry {
    GList link;
    struct recalled found;
    unsigned hash;
    size_t size;
    char values[]; /* each as its size and its bytes */
};

struct recall {
    GHashTable *shelves; /* by statement */
    GPtrArray *results;
    int in_use; /* of what has been found */
};

static guint entry_hash(gconstpointer entry)
{
    return ((const struct entry *)entry)->hash;
}

static gboolean entry_equal(gconstpointer a, gconstpointer b)
{
    const struct entry *first = a, *second = b;
    return first->size == second->size && memcmp(first->values, second->values, first->size) == 0;
}

static struct entry *entry_new(const struct parameters *parameters)
{
    size_t size = 0;
    for (int i = 0; i < parameters->count; i++)
        size += sizeof *parameters->sizes + (size_t)parameters->sizes[i];
    struct entry *entry = g_malloc0(sizeof *entry + size);
    char *end = entry->values;
    for (int i = 0; i < parameters->count; i++) {
        end = mempcpy(end, &parameters->sizes[i], sizeof *parameters->sizes);
        if (parameters->sizes[i])
            end = mempcpy(end, parameters->data[i], (size_t)parameters->sizes[i]);
    }
    entry->size = size;
    /* Keys come from outside; the address of this code is as good a secret as a table needs. */
    entry->hash = (unsigned)XXH3_64bits_withSeed(entry->values, size, (uintptr_t)entry_new);
    return entry;
}

/* Points `parameters`, which has the right count and types already, at the entry's values. */
static void entry_read(const struct entry *entry, struct parameters *parameters)
{
    const char *next = entry->values;
    for (int i = 0; i < parameters->count; i++) {
        memcpy(&parameters->sizes[i], next, sizeof *parameters->sizes);
        parameters->data[i] = next + sizeof *parameters->sizes;
        next = parameters->data[i] + parameters->sizes[i];
    }
}

static void shelf_free(void *item)
{
    struct shelf *shelf = item;
    g_hash_table_unref(shelf->entries);
    g_free(shelf);
}

static struct shelf *shelf_of(struct recall *recall, const char *sql)
{
    struct shelf *shelf = g_hash_table_lookup(recall->shelves, sql);
    if (!shelf) {
        shelf = g_new0(struct shelf, 1);
        shelf->entries = g_hash_table_new_full(entry_hash, entry_equal, g_free, NULL);
        g_hash_table_insert(recall->shelves, (char *)sql, shelf);
    }
    return shelf;
}

static struct entry *entry_of(struct shelf *shelf, const struct parameters *parameters)
{
    g_autofree struct entry *wanted = entry_new(parameters);
    struct entry *entry = g_hash_table_lookup(shelf->entries, wanted);
    if (entry)
        return entry;
    g_hash_table_add(shelf->entries, wanted);
    queue_push(&shelf->unanswered, &wanted->link, wanted);
    return g_steal_pointer(&wanted);
}

static void answer_from(struct postgres *postgres, struct shelf *shelf, const struct entry *first,
                        const char *sql, struct parameters *parameters)
{
    struct entry *asked[CHUNK_MAX];
    struct columns columns = {0};
    /* The writer uses most of what it foresees, and other nodes wait for its round trips. */
    size_t least = postgres->store.role == STORE_WRITER ? WRITER_CHUNK_FIRST : READER_CHUNK_FIRST;
    shelf->chunk = CLAMP(8 * shelf->chunk, least, CHUNK_MAX);
    for (struct entry *entry = first->link.data; entry && columns.rows < shelf->chunk;) {
        asked[columns.rows] = entry;
        entry_read(entry, parameters);
        columns_add(&columns, parameters);
        struct entry *next = entry->link.next ? entry->link.next->data : NULL;
        queue_remove(&shelf->unanswered, &entry->link);
        entry = next;
    }

    PGresult *result = NULL;
    writes_send(postgres);
    columns_send(&columns, &postgres->session, form_recalled, sql, &result);
    bool answered = postgres_wait(postgres);
    g_ptr_array_add(postgres->recall->results, result);
    for (int row = 0; answered && row < PQntuples(result); row++) {
        struct entry *entry = asked[result_integer(result, row, PQnfields(result) - 1) - 1];
        if (!entry->found.result)
            entry->found = (struct recalled){result, .first = row};
        entry->found.count++;
    }
}

struct recalled recall_find(struct postgres *postgres, const char *sql, const struct value *values)
{
    struct parameters parameters;
    parameters_set(&parameters, values);
    struct recall *recall = postgres->recall;
    /* A long transaction must not keep every answer. */
    if (recall->in_use++ == 0 && recall->results->len >= RESULTS_MAX)
        recall_forget_all(recall, true);
    struct shelf *shelf = shelf_of(recall, sql);
    const struct entry *entry = entry_of(shelf, &parameters);
    if (entry->link.data)
        answer_from(postgres, shelf, entry, sql, &parameters);
    return entry->found;
}

void recall_release(struct recall *recall)
{
    recall->in_use--;
}

void recall_foresee(struct store *store, const char *sql, const struct value *values)
{
    struct parameters parameters;
    parameters_set(&parameters, values);
    entry_of(shelf_of(postgres_of(store)->recall, sql), &parameters);
}

void recall_forget(struct store *store, const char *sql, const struct value *values)
{
    if (!sql)
        recall_forget_all(postgres_of(store)->recall, true);
    struct shelf *shelf = g_hash_table_lookup(postgres_of(store)->recall->shelves, sql);
    if (!shelf)
        return;
    struct parameters parameters;
    parameters_set(&parameters, values);
    g_autofree struct entry *wanted = entry_new(&parameters);
    struct entry *entry = g_hash_table_lookup(shelf->entries, wanted);
    if (entry && !entry->link.data)
        g_hash_table_remove(shelf->entries, entry);
}

void recall_forget_all(struct recall *recall, bool results)
{
    g_hash_table_remove_all(recall->shelves);
    if (results)
        g_ptr_array_set_size(recall->results, 0);
}

struct recall *recall_new(void)
{
    struct recall *recall = g_new(struct recall, 1);
    *recall = (struct recall){g_hash_table_new_full(NULL, NULL, NULL, shelf_free),
                              .results = g_ptr_array_new_with_free_func((GDestroyNotify)PQclear)};
    return recall;
}

void recall_free(struct recall *recall)
{
    g_hash_table_unref(recall->shelves);
    g_ptr_array_unref(recall->results);
    g_free(recall);
}
