#include "delivery/origins/origin.h"

#include "delivery/origins/schedule.h"
#include "delivery/origins/source.h"
#include "store/document.h"

#include <string.h>

struct loader {
    struct engine *engine;
    const struct origin_kind *kind;
    bool damaged;
};

struct origin *origin_new(struct engine *engine, const struct origin_kind *kind)
{
    struct origin *origin = g_malloc0(kind->size);
    origin->kind = kind;
    origin->engine = engine;
    fields_init(kind->fields, origin);
    return origin;
}

void origin_free(struct origin *origin)
{
    if (!origin)
        return;
    if (origin->kind->clear)
        origin->kind->clear(origin);
    fields_clear(origin->kind->fields, origin);
    g_free(origin);
}

struct origin *origin_decode(struct engine *engine, const struct origin_kind *kind,
                             struct span document)
{
    g_autoptr(origin_t) origin = origin_new(engine, kind);
    return document_decode(kind->fields, origin, document) ? g_steal_pointer(&origin) : NULL;
}

struct origin *origin_load(struct engine *engine, const struct origin_kind *kind,
                           struct store *store, int64_t id)
{
    g_autoptr(GBytes) document = store_get_resource(store, kind->resource, id);
    return document ? origin_decode(engine, kind, span_of_bytes(document)) : NULL;
}

void origin_save(struct origin *origin, struct store *store)
{
    struct resource resource = {origin->kind->resource, origin->id, origin->tenant,
                                .name = origin->name};
    origin->revision++;
    document_save(store, resource, origin->kind->fields, origin);
}

static void retire(void *item)
{
    struct origin *origin = item;
    origin->kind->stop(origin);
    origin_free(origin);
}

void origins_open(struct engine *engine)
{
    engine->origins = g_hash_table_new_full(hash_id, g_int64_equal, NULL, retire);
    engine->sources = g_hash_table_new(hash_text, g_str_equal);
}

void origins_close(struct engine *engine)
{
    g_hash_table_unref(engine->origins);
    g_hash_table_unref(engine->sources);
}

static void load_one(void *context, const struct resource *resource)
{
    struct loader *loader = context;
    struct origin *origin = origin_decode(loader->engine, loader->kind, resource->document);
    if (origin)
        origins_put(origin);
    else
        loader->damaged = true;
}

bool origins_load(struct engine *engine, struct store *store)
{
    static const struct origin_kind *const kinds[] = {&source_kind, &schedule_kind};
    struct loader loader = {.engine = engine};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        loader.kind = kinds[i];
        store_visit_resources(store, loader.kind->resource, NULL, 0, INT_MAX, load_one, &loader);
    }
    return !loader.damaged;
}

void origins_put(struct origin *origin)
{
    g_hash_table_replace(origin->engine->origins, &origin->id, origin);
    origin->kind->start(origin);
}

struct origin *origins_get(const struct engine *engine, int64_t id)
{
    return g_hash_table_lookup(engine->origins, &id);
}

void origins_remove(struct engine *engine, int64_t id)
{
    g_hash_table_remove(engine->origins, &id);
}

static gboolean is_of_tenant(gpointer id G_GNUC_UNUSED, gpointer origin, gpointer tenant)
{
    return strcmp(((const struct origin *)origin)->tenant, tenant) == 0;
}

void origins_remove_tenant(struct engine *engine, const char *tenant)
{
    g_hash_table_foreach_remove(engine->origins, is_of_tenant, (gpointer)tenant);
}
