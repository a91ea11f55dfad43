#include "delivery/access/catalogue.h"

#include "delivery/follow.h"
#include "subscriptions/event_type.h"

static bool follow_type(struct engine *engine, const struct resource *resource)
{
    g_auto(event_type_t) type = {0};
    bool readable = !resource->document.data || event_type_decode(resource->document, &type);
    if (type.name && !type.archived)
        g_hash_table_add(engine->catalogue, g_steal_pointer(&type.name));
    else
        g_hash_table_remove(engine->catalogue, resource->name);
    return readable;
}

void catalogue_open(struct engine *engine)
{
    engine->catalogue = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    engine_follow(engine, RESOURCE_EVENT_TYPE, follow_type);
}

void catalogue_close(struct engine *engine)
{
    g_hash_table_unref(engine->catalogue);
}

bool catalogue_allows(const struct engine *engine, const struct event *event,
                      struct problem *problem)
{
    return !engine->options.require_event_types || event_is_own(event) ||
           g_hash_table_contains(engine->catalogue, event->type) ||
           event_type_refuse(event->type, problem);
}
