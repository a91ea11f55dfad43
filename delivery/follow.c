#include "delivery/follow.h"

#include "delivery/engine.h"

#include <string.h>

struct loader {
    struct engine *engine;
    bool damaged;
};

void engine_follow(struct engine *engine, enum resource_kind kind, resource_follower *follower)
{
    engine->followers[kind] = follower;
}

static void load_one(void *context, const struct resource *resource)
{
    struct loader *loader = context;
    loader->damaged |= !loader->engine->followers[resource->kind](loader->engine, resource);
}

bool follow_load(struct engine *engine, struct store *store)
{
    struct loader loader = {engine, false};
    for (enum resource_kind kind = 0; kind < RESOURCE_KINDS_MAX; kind++)
        if (engine->followers[kind])
            store_visit_resources(store, kind, NULL, 0, INT_MAX, load_one, &loader);
    return !loader.damaged;
}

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
