#include "store/sqlite/resources.h"

#include "core/crypto.h"

#define SELECT_RESOURCES "SELECT sealed, document, id, kind, tenant, name FROM resources "

/* From the first two columns. NULL if it cannot be decrypted. */
static GBytes *read_document(const struct store *store, sqlite3_stmt *rows)
{
    struct span stored = column_span(rows, 1);
    if (!sqlite3_column_int(rows, 0))
        return g_bytes_new(stored.data, stored.size);
    return store->key ? unseal(store->key, stored) : NULL;
}

void store_put_resource(struct store *store, const struct resource *resource)
{
    if (store->observe)
        store->observe(store->observer, resource);
    g_autoptr(GBytes) sealed = store->key ? seal(store->key, resource->document) : NULL;
    struct span stored = sealed ? span_of_bytes(sealed) : resource->document;
    EXECUTE(store,
            "INSERT INTO resources VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET name = excluded.name, sealed = excluded.sealed, document = excluded.document",
            INT(resource->id), INT(resource->kind), TEXT(resource->tenant), TEXT(resource->name),
            INT(sealed != NULL), BLOB(stored));
}

void store_observe_resources(struct store *store, resource_visitor *observe, void *context)
{
    store->observe = observe;
    store->observer = context;
}

void resources_keep_last_id(struct store *store)
{
    EXECUTE(store, "UPDATE meta SET last_id = ?1 WHERE last_id < ?1", INT(store->last_id));
}

void store_delete_resource(struct store *store, int64_t id)
{
    ROWS rows =
        QUERY(store, "DELETE FROM resources WHERE id = ? RETURNING kind, tenant, name", INT(id));
    while (database_next(store, rows) && store->observe)
        store->observe(store->observer,
                       &(struct resource){(enum resource_kind)sqlite3_column_int(rows, 0), id,
                                          column_text(rows, 1), .name = column_text(rows, 2)});
}

int64_t store_find_resource(struct store *store, enum resource_kind kind, const char *tenant,
                            const char *name)
{
    return SCALAR(store,
                  tenant ? "SELECT id FROM resources WHERE kind = ?1 AND name = ?3 AND tenant = ?2"
                         : "SELECT id FROM resources WHERE kind = ?1 AND name = ?3",
                  INT(kind), TEXT(tenant), TEXT(name));
}

GBytes *store_get_resource(struct store *store, enum resource_kind kind, int64_t id)
{
    ROWS rows = QUERY(store, SELECT_RESOURCES "WHERE id = ? AND kind = ?", INT(id), INT(kind));
    return database_next(store, rows) ? read_document(store, rows) : NULL;
}

static void visit_rows(struct store *store, sqlite3_stmt *rows, resource_visitor *visit,
                       void *context)
{
    while (database_next(store, rows)) {
        g_autoptr(GBytes) document = read_document(store, rows);
        if (!document) {
            database_check(store, SQLITE_CORRUPT);
            return;
        }
        visit(context, &(struct resource){
                           .id = sqlite3_column_int64(rows, 2),
                           .kind = (enum resource_kind)sqlite3_column_int(rows, 3),
                           .tenant = column_text(rows, 4),
                           .name = column_text(rows, 5),
                           .document = span_of_bytes(document),
                       });
    }
}

void store_visit_resources(struct store *store, enum resource_kind kind, const char *tenant,
                           int64_t after, size_t limit, resource_visitor *visit, void *context)
{
    ROWS rows = QUERY(store,
                      tenant ? SELECT_RESOURCES "WHERE kind = ?1 AND tenant = ?4 AND id > ?2"
                                                " ORDER BY id LIMIT ?3"
                             : SELECT_RESOURCES "WHERE kind = ?1 AND id > ?2 ORDER BY id LIMIT ?3",
                      INT(kind), INT(after), INT((int64_t)limit), TEXT(tenant));
    visit_rows(store, rows, visit, context);
}

size_t store_list_resources(struct store *store, enum resource_kind kind, const char *tenant,
                            int64_t before, size_t skip, int64_t *ids, size_t limit)
{
    ROWS rows =
        QUERY(store,
              tenant ? "SELECT id FROM resources WHERE kind = ?1 AND tenant = ?5"
                       " AND id < ?2 ORDER BY id DESC LIMIT ?3 OFFSET ?4"
                     : "SELECT id FROM resources WHERE kind = ?1"
                       " AND id < ?2 ORDER BY id DESC LIMIT ?3 OFFSET ?4",
              INT(kind), INT(before), INT((int64_t)limit), INT((int64_t)skip), TEXT(tenant));
    size_t count = 0;
    while (database_next(store, rows))
        ids[count++] = sqlite3_column_int64(rows, 0);
    return count;
}

static bool key_fits(struct store *store)
{
    ROWS rows = QUERY(store, SELECT_RESOURCES "WHERE sealed LIMIT 1");
    if (!database_next(store, rows))
        return true;
    g_autoptr(GBytes) document = read_document(store, rows);
    return document != NULL;
}

static void seal_document(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **arguments)
{
    const char *plain = sqlite3_value_blob(arguments[0]);
    g_autoptr(GBytes) sealed = seal(
        sqlite3_user_data(call), (struct span){plain, (size_t)sqlite3_value_bytes(arguments[0])});
    size_t size = 0;
    void *bytes = g_bytes_unref_to_data(g_steal_pointer(&sealed), &size);
    sqlite3_result_blob64(call, bytes, size, g_free);
}

bool resources_adopt_key(struct store *store, struct problem *problem)
{
    if (!key_fits(store))
        return problem_set(problem, 500, NULL,
                           store->key ? "The secret key is not the one that encrypted this data."
                                      : "The secrets in this data are encrypted: give their key in "
                                        "POSTERN_SECRET_KEY or with --secret-key-file.");
    if (!store->key || !SCALAR(store, "SELECT 1 FROM resources WHERE NOT sealed"))
        return true;

    /* By way of an empty table, so that no page keeps a stray copy of the plain text. */
    sqlite3_create_function(store->db, "seal", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                            (void *)store->key, seal_document, NULL, NULL);
    database_check(store, sqlite3_exec(store->db,
                                       "CREATE TEMP TABLE encrypted AS SELECT id, kind, tenant,"
                                       " name, 1, iif(sealed, document, seal(document))"
                                       " FROM resources;"
                                       "DELETE FROM resources;"
                                       "INSERT INTO resources SELECT * FROM encrypted;"
                                       "DROP TABLE encrypted",
                                       NULL, NULL, NULL));
    return true;
}
