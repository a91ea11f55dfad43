/* Writes. The rows of a GATHERED statement wait here, and go as one statement when they must. */
#include "core/units.h"
#include "store/postgres/postgres.h"

#include <string.h>
#include <xxhash.h>

enum { GATHERED_BYTES_MAX = 1 * MIB, KEY_COLUMNS = 3 };

struct gathering {
    const char *sql;
    struct columns columns;
    GHashTable *keys; /* of an upsert, which PostgreSQL lets touch a row only once */
};

GArray *writes_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct gathering));
}

static struct gathering *gathering_of(struct postgres *postgres, const char *sql)
{
    GArray *all = postgres->gathered;
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, struct gathering, i).sql == sql)
            return &g_array_index(all, struct gathering, i);

    struct gathering gathering = {
        sql, .keys = strstr(sql, "DO UPDATE") ? g_hash_table_new(NULL, NULL) : NULL};
    guint place = g_str_has_prefix(sql, "DELETE") ? 0 : all->len;
    g_array_insert_val(all, place, gathering);
    return &g_array_index(all, struct gathering, place);
}

void writes_drop(struct postgres *postgres)
{
    for (guint i = 0; i < postgres->gathered->len; i++) {
        struct gathering *gathering = &g_array_index(postgres->gathered, struct gathering, i);
        columns_clear(&gathering->columns);
        g_clear_pointer(&gathering->keys, g_hash_table_unref);
    }
    g_array_set_size(postgres->gathered, 0);
}

void writes_send(struct postgres *postgres)
{
    for (guint i = 0; i < postgres->gathered->len; i++) {
        struct gathering *gathering = &g_array_index(postgres->gathered, struct gathering, i);
        columns_send(&gathering->columns, &postgres->session, form_gathered, gathering->sql, NULL);
    }
    writes_drop(postgres);
}

static void gather(struct postgres *postgres, const char *sql, const struct parameters *row)
{
    struct gathering *gathering = gathering_of(postgres, sql);
    if (gathering->keys) {
        size_t key = XXH3_64bits(row->integers, KEY_COLUMNS * sizeof *row->integers);
        if (!g_hash_table_add(gathering->keys, GSIZE_TO_POINTER(key))) {
            writes_send(postgres);
            gather(postgres, sql, row);
            return;
        }
    }
    columns_add(&gathering->columns, row);
    if (gathering->columns.bytes >= GATHERED_BYTES_MAX)
        writes_send(postgres);
}

int postgres_write(struct store *store, enum manner manner, const char *sql,
                   const struct value *values)
{
    struct postgres *postgres = postgres_of(store);
    postgres->wrote = true;
    if (manner == GATHERED) {
        struct parameters row;
        parameters_set(&row, values);
        gather(postgres, sql, &row);
        return 1;
    }
    recall_forget_all(postgres->recall, false);
    PGresult *result = NULL;
    postgres_send(postgres, sql, values, manner == AT_ONCE ? &result : NULL);
    int changed = manner == AT_ONCE && postgres_wait(postgres)
                      ? (int)g_ascii_strtoll(PQcmdTuples(result), NULL, 10)
                      : 0;
    PQclear(result);
    return changed;
}
