#include "store/sql/resources.h"

#include "core/crypto.h"

#include <string.h>

#define SELECT_RESOURCES "SELECT sealed, document, id, kind, tenant, name FROM resources "

static const char *place(char **cursor, struct span bytes)
{
    if (!bytes.data)
        return NULL;
    char *start = memcpy(*cursor, bytes.data, bytes.size);
    *cursor += bytes.size + 1;
    return start;
}

struct resource *resource_copy(const struct resource *resource)
{
    struct span tenant = span_of_text(resource->tenant), name = span_of_text(resource->name);
    struct resource *copy =
        g_malloc0(sizeof *copy + tenant.size + name.size + resource->document.size + 3);
    char *cursor = (char *)(copy + 1);
    *copy = *resource;
    copy->tenant = place(&cursor, tenant);
    copy->name = place(&cursor, name);
    copy->document.data = place(&cursor, resource->document);
    return copy;
}

/* From the first two columns. NULL if it cannot be decrypted. */
static GBytes *read_document(const struct store *store, struct rows *rows)
{
    struct span stored = column_span(rows, 1);
    if (!column_integer(rows, 0))
        return g_bytes_new(stored.data, stored.size);
    return store->key ? unseal(store->key, stored) : NULL;
}

void store_put_resource(struct store *store, const struct resource *resource)
{
    if (store->observe)
        store->observe(store->observer, resource);
    g_autoptr(GBytes) sealed = store->key ? seal(store->key, resource->document) : NULL;
    struct span stored = sealed ? span_of_bytes(sealed) : resource->document;
    WRITE(store,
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
    WRITE(store, "UPDATE meta SET last_id = ?1 WHERE last_id < ?1", INT(store->last_id));
}

void store_delete_resources(struct store *store, const int64_t *ids, size_t count)
{
    static const char select_label[] = "SELECT kind, tenant, name FROM resources WHERE id = ?";
    for (size_t i = 0; i < count; i++)
        FORESEE(store, select_label, INT(ids[i]));
    /* All are read first, since a write drops what was foreseen. */
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        ROWS rows = RECALL(store, select_label, INT(ids[i]));
        if (!rows_next(rows))
            continue;
        struct resource label = {(enum resource_kind)column_integer(rows, 0), ids[i],
                                 column_text(rows, 1), .name = column_text(rows, 2)};
        g_ptr_array_add(found, resource_copy(&label));
    }
    for (guint i = 0; i < found->len; i++) {
        const struct resource *label = found->pdata[i];
        WRITE(store, "DELETE FROM resources WHERE id = ?", INT(label->id));
        if (store->observe)
            store->observe(store->observer, label);
    }
}

void store_delete_resource(struct store *store, int64_t id)
{
    store_delete_resources(store, &id, 1);
}

int64_t store_find_resource(struct store *store, enum resource_kind kind, const char *tenant,
                            const char *name)
{
    return rows_scalar(
        RECALL(store,
               tenant ? "SELECT id FROM resources WHERE kind = ?1 AND name = ?3 AND tenant = ?2"
                      : "SELECT id FROM resources WHERE kind = ?1 AND name = ?3 LIMIT 1",
               INT(kind), TEXT(tenant ? tenant : ""), TEXT(name)));
}

GBytes *store_get_resource(struct store *store, enum resource_kind kind, int64_t id)
{
    ROWS rows = RECALL(store, SELECT_RESOURCES "WHERE id = ? AND kind = ?", INT(id), INT(kind));
    return rows_next(rows) ? read_document(store, rows) : NULL;
}

static void visit_rows(struct store *store, struct rows *rows, resource_visitor *visit,
                       void *context)
{
    while (rows_next(rows)) {
        g_autoptr(GBytes) document = read_document(store, rows);
        if (!document) {
            sql_fail(store, "a resource cannot be decrypted with this secret key");
            return;
        }
        visit(context, &(struct resource){
                           .id = column_integer(rows, 2),
                           .kind = (enum resource_kind)column_integer(rows, 3),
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
    while (rows_next(rows))
        ids[count++] = column_integer(rows, 0);
    return count;
}

static bool key_fits(struct store *store)
{
    ROWS rows = QUERY(store, SELECT_RESOURCES "WHERE sealed = 1 LIMIT 1");
    if (!rows_next(rows))
        return true;
    g_autoptr(GBytes) document = read_document(store, rows);
    return document != NULL;
}

static void set_aside(void *copies, const struct resource *resource)
{
    g_ptr_array_add(copies, resource_copy(resource));
}

bool resources_adopt_key(struct store *store, struct problem *problem)
{
    if (!key_fits(store))
        return problem_set(problem, 500, NULL,
                           store->key ? "The secret key is not the one that encrypted this data."
                                      : "The secrets in this data are encrypted: give their key in "
                                        "POSTERN_SECRET_KEY or with --secret-key-file.");
    if (!store->key || !SCALAR(store, "SELECT 1 FROM resources WHERE sealed = 0 LIMIT 1"))
        return true;

    /* By way of an empty table, so that no page keeps a stray copy of the plain text. */
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func(g_free);
    ROWS rows = STREAM(store, SELECT_RESOURCES "ORDER BY id");
    visit_rows(store, rows, set_aside, copies);
    rows_release(&rows);
    WRITE(store, "DELETE FROM resources");
    for (guint i = 0; i < copies->len; i++)
        store_put_resource(store, copies->pdata[i]);
    return true;
}
