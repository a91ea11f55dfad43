#include "subscriptions/tenant.h"

#include "core/event.h"
#include "core/metadata.h"
#include "store/document.h"

#include <inttypes.h>
#include <string.h>

#define AT(member) offsetof(struct tenant, member)

enum { QUOTA_MAX = 100000 };

const struct field tenant_fields[] = {
    {"id", FIELD_TEXT, AT(id), .max = TENANT_MAX, .flags = FIELD_REQUIRED, .check = tenant_check,
     .about = "what its events and subscriptions give as their tenant"},
    {"name", FIELD_TEXT, AT(name), .max = 256, .about = "for people to read"},
    {"alias", FIELD_TEXT, AT(alias), .max = 256, .check = tenant_check,
     .about = "a second id, which may change"},
    {"metadata", FIELD_CUSTOM, AT(metadata), .custom = &metadata_field,
     .about = "strings for your own use"},
    {"publish_limit", FIELD_RATE, AT(publish_limit), .about = "events, such as 100/s"},
    {"delivery_limit", FIELD_RATE, AT(delivery_limit),
     .about = "requests and leases, over all its subscriptions"},
    {"max_subscriptions", FIELD_INTEGER, AT(max_subscriptions), "100", .max = QUOTA_MAX,
     .about = "the most subscriptions that its own tokens may make"},
    {"max_sources", FIELD_INTEGER, AT(max_sources), "20", .max = QUOTA_MAX,
     .about = "the most sources that its own tokens may make"},
    {"max_schedules", FIELD_INTEGER, AT(max_schedules), "20", .max = QUOTA_MAX,
     .about = "the most schedules that its own tokens may make"},
    {"max_tokens", FIELD_INTEGER, AT(max_tokens), "100", .max = QUOTA_MAX,
     .about = "the most tokens that its own tokens may make"},
    {"created_at", FIELD_TIME, AT(created_ms), .flags = FIELD_KEPT},
    {"updated_at", FIELD_TIME, AT(updated_ms), .flags = FIELD_KEPT},
    {0},
};

void tenant_clear(struct tenant *tenant)
{
    fields_clear(tenant_fields, tenant);
    tenant->number = 0;
}

bool tenant_decode(struct span document, struct tenant *tenant)
{
    fields_init(tenant_fields, tenant);
    return document_decode(tenant_fields, tenant, document);
}

static int64_t number_of(struct store *store, const char *id)
{
    int64_t number = 0;
    store_list_resources(store, RESOURCE_TENANT, id, INT64_MAX, 0, &number, 1);
    return number;
}

/* The name of the resource is the alias. */
static int64_t number_of_either(struct store *store, const char *id_or_alias)
{
    int64_t number = number_of(store, id_or_alias);
    return number ? number : store_find_resource(store, RESOURCE_TENANT, NULL, id_or_alias);
}

static bool load(struct store *store, int64_t number, const char *id, struct tenant *tenant)
{
    fields_init(tenant_fields, tenant);
    tenant->number = number;
    tenant->id = g_strdup(id);
    return number && document_load(store, RESOURCE_TENANT, number, tenant_fields, tenant);
}

bool tenant_load(struct store *store, const char *id, struct tenant *tenant)
{
    return load(store, number_of(store, id), id, tenant);
}

bool tenant_find(struct store *store, const char *id_or_alias, struct tenant *tenant)
{
    return load(store, tenant_check(id_or_alias) ? 0 : number_of_either(store, id_or_alias),
                id_or_alias, tenant);
}

bool tenant_merge(struct tenant *tenant, const json_t *document, struct problem *problem)
{
    g_autofree char *id = g_strdup(tenant->id);
    if (!id)
        fields_init(tenant_fields, tenant);
    return fields_merge(tenant_fields, tenant, document, FOR_USER, problem) &&
           fields_require(tenant_fields, tenant, problem) &&
           (!id || strcmp(id, tenant->id) == 0 ||
            problem_set(problem, 422, "id", "id cannot be changed; give the tenant an alias."));
}

static void put(struct store *store, struct tenant *tenant, int64_t now_ms)
{
    if (!tenant->number) {
        tenant->number = store_new_id(store);
        tenant->created_ms = now_ms;
    }
    tenant->updated_ms = now_ms;
    struct resource resource = {RESOURCE_TENANT, tenant->number, tenant->id, .name = tenant->alias};
    document_save(store, resource, tenant_fields, tenant);
}

bool tenant_check_names(struct store *store, const struct tenant *tenant, struct problem *problem)
{
    if (!tenant->number && number_of_either(store, tenant->id))
        return problem_set(problem, 409, "id", "A tenant has this as its id or alias already.");
    int64_t holder = tenant->alias ? number_of_either(store, tenant->alias) : 0;
    return !holder || holder == tenant->number ||
           problem_set(problem, 409, "alias", "A tenant has this as its id or alias already.");
}

bool tenant_save(struct store *store, struct tenant *tenant, int64_t now_ms,
                 struct problem *problem)
{
    if (!tenant_check_names(store, tenant, problem))
        return false;
    put(store, tenant, now_ms);
    return true;
}

void tenant_enrol(struct store *store, const char *id, int64_t now_ms)
{
    g_auto(tenant_t) tenant = {0};
    if (!number_of(store, id) && !load(store, 0, id, &tenant))
        put(store, &tenant, now_ms);
}

void tenant_emit(const struct tenant *tenant, GString *out)
{
    fields_emit(tenant_fields, tenant, FOR_USER, out);
}

bool tenant_may_add(struct store *store, const struct actor *actor, const char *id,
                    enum resource_kind kind, struct problem *problem)
{
    if (!actor_tenant(actor))
        return true;
    if (!actor_may_name(actor, id, problem))
        return false;
    g_auto(tenant_t) tenant = {0};
    tenant_load(store, id, &tenant);
    const struct {
        const char *field;
        int64_t max;
    } quotas[RESOURCE_KINDS_MAX] = {
        [RESOURCE_SUBSCRIPTION] = {"max_subscriptions", tenant.max_subscriptions},
        [RESOURCE_SOURCE] = {"max_sources", tenant.max_sources},
        [RESOURCE_SCHEDULE] = {"max_schedules", tenant.max_schedules},
        [RESOURCE_TOKEN] = {"max_tokens", tenant.max_tokens},
        [RESOURCE_PORTAL_LINK] = {"max_tokens", tenant.max_tokens},
    };
    return !document_count_reaches(store, kind, id, (size_t)quotas[kind].max) ||
           problem_set(problem, 403, NULL,
                       "The tenant has reached its %s of %" PRId64
                       ". Delete one, or ask the operator for more.",
                       quotas[kind].field, quotas[kind].max);
}
