#include "store/document.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/log.h"

void document_save(struct store *store, struct resource resource, const struct field *fields,
                   const void *source)
{
    g_autoptr(GString) text = g_string_new(NULL);
    emit_open(text, NULL, '{');
    fields_emit(fields, source, FOR_STORE, text);
    emit_close(text, '}');
    resource.document = (struct span){text->str, text->len};
    store_put_resource(store, &resource);
}

bool document_decode(const struct field *fields, void *target, struct span document)
{
    struct problem problem;
    json_auto_t *object = json_parse_document(document, NULL, NULL, &problem);
    if (object && fields_merge(fields, target, object, FOR_STORE, &problem))
        return true;
    /* The detail could quote a secret. */
    log_error("A stored document cannot be read (field \"%s\").", problem.field);
    return false;
}

bool document_load(struct store *store, enum resource_kind kind, int64_t id,
                   const struct field *fields, void *target)
{
    g_autoptr(GBytes) document = store_get_resource(store, kind, id);
    return document && document_decode(fields, target, span_of_bytes(document));
}

bool document_count_reaches(struct store *store, enum resource_kind kind, const char *tenant,
                            size_t count)
{
    int64_t id;
    return count == 0 || store_list_resources(store, kind, tenant, INT64_MAX, count - 1, &id, 1);
}

void document_delete_all(struct store *store, enum resource_kind kind, const char *tenant)
{
    while (document_trim(store, kind, tenant, INT64_MAX, 0))
        continue;
}

bool document_trim(struct store *store, enum resource_kind kind, const char *tenant, int64_t before,
                   size_t kept)
{
    int64_t ids[256];
    size_t count = store_list_resources(store, kind, tenant, before, kept, ids, G_N_ELEMENTS(ids));
    store_delete_resources(store, ids, count);
    return count == G_N_ELEMENTS(ids);
}

GBytes *document_settle(struct store *store, const char *name, struct span value)
{
    struct resource resource = {RESOURCE_SETTINGS, .tenant = "", .name = name, .document = value};
    resource.id = store_find_resource(store, resource.kind, resource.tenant, name);
    GBytes *stored = store_get_resource(store, resource.kind, resource.id);
    if (stored)
        return stored;
    resource.id = store_new_id(store);
    store_put_resource(store, &resource);
    return g_bytes_new(value.data, value.size);
}
