#include "delivery/origins/origin.h"

#include "delivery/origins/schedule.h"
#include "delivery/origins/source.h"
#include "store/document.h"

#include <string.h>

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

bool origin_merge(struct origin *origin, const struct origin *before, const json_t *document,
                  int64_t now_ms, struct problem *problem)
{
    const struct origin_kind *kind = origin->kind;
    if (!fields_merge(kind->fields, origin, document, FOR_USER, problem) ||
        !fields_require(kind->fields, origin, problem))
        return false;
    if (before && strcmp(before->tenant, origin->tenant) != 0)
        return problem_set(problem, 422, "tenant", "tenant cannot be changed; make a new %s.",
                           kind->noun);
    origin->updated_ms = now_ms;
    return kind->settle(origin, before, now_ms, problem);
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

static bool follow_origin(struct engine *engine, const struct resource *resource)
{
    g_hash_table_remove(engine->origins, &resource->id);
    if (!resource->document.data)
        return true;
    struct origin *origin =
        origin_decode(engine, resource->kind == RESOURCE_SOURCE ? &source_kind : &schedule_kind,
                      resource->document);
    if (!origin)
        return false;
    g_hash_table_insert(engine->origins, &origin->id, origin);
    origin->kind->start(origin);
    return true;
}

void origins_open(struct engine *engine)
{
    engine_follow(engine, RESOURCE_SOURCE, follow_origin);
    engine_follow(engine, RESOURCE_SCHEDULE, follow_origin);
    engine->origins = g_hash_table_new_full(hash_id, g_int64_equal, NULL, retire);
    engine->sources = g_hash_table_new(hash_text, g_str_equal);
}

void origins_close(struct engine *engine)
{
    g_hash_table_unref(engine->origins);
    g_hash_table_unref(engine->sources);
}

struct origin *origins_get(const struct engine *engine, int64_t id)
{
    return g_hash_table_lookup(engine->origins, &id);
}
