#include "subscriptions/tenant.h"

#include "store/document.h"

const struct field tenant_fields[] = {
    {"publish_limit", FIELD_RATE, offsetof(struct tenant, publish_limit), .flags = 0},
    {0},
};

static int64_t resource_of(struct store *store, const char *id)
{
    return store_find_resource(store, RESOURCE_TENANT, id, "");
}

bool tenant_decode(struct span document, struct tenant *tenant)
{
    return document_decode(tenant_fields, tenant, document);
}

struct tenant tenant_load(struct store *store, const char *id)
{
    struct tenant tenant = {0};
    document_load(store, RESOURCE_TENANT, resource_of(store, id), tenant_fields, &tenant);
    return tenant;
}

void tenant_save(struct store *store, const char *id, const struct tenant *tenant)
{
    struct resource resource = {RESOURCE_TENANT, resource_of(store, id), id, .name = ""};
    if (!resource.id)
        resource.id = store_new_id(store);
    document_save(store, resource, tenant_fields, tenant);
}

void tenant_delete(struct store *store, const char *id)
{
    store_delete_resource(store, resource_of(store, id));
}
