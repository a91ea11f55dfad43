#include "delivery/follow.h"

#include "delivery/engine.h"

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
