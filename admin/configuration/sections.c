/* The hooks of each section. */
#include "admin/actions.h"
#include "admin/configuration/section.h"
#include "delivery/manage.h"
#include "delivery/origins/schedule.h"
#include "delivery/origins/source.h"
#include "store/document.h"
#include "subscriptions/event_type.h"
#include "subscriptions/rotation.h"
#include "subscriptions/tenant.h"

static const char *const none[] = {NULL};

static void remove_resource(struct journal *journal, const void *value G_GNUC_UNUSED, int64_t id)
{
    store_delete_resource(journal->store, id);
}

/* Tenants */

static void *blank_tenant(struct engine *engine G_GNUC_UNUSED)
{
    struct tenant *tenant = g_new0(struct tenant, 1);
    fields_init(tenant_fields, tenant);
    return tenant;
}

static void free_tenant(void *tenant)
{
    tenant_clear(tenant);
    g_free(tenant);
}

static bool merge_tenant(struct operation *operation G_GNUC_UNUSED, void *tenant,
                         const void *before G_GNUC_UNUSED, const json_t *document,
                         struct problem *problem)
{
    return tenant_merge(tenant, document, problem);
}

static void save_tenant(struct operation *operation, void *value, const void *before, int64_t id)
{
    struct tenant *tenant = value;
    tenant->number = id;
    if (!before)
        tenant->created_ms = operation->journal.now_ms;
    tenant_save(operation->journal.store, tenant, operation->journal.now_ms,
                &operation->answer.problem);
}

static bool is_in_use(struct store *store, const char *tenant)
{
    static const enum resource_kind kinds[] = {RESOURCE_SUBSCRIPTION, RESOURCE_SOURCE,
                                               RESOURCE_SCHEDULE, RESOURCE_TOKEN,
                                               RESOURCE_PORTAL_LINK};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (document_count_reaches(store, kinds[i], tenant, 1))
            return true;
    return false;
}

/* Only its settings go. Its events, and whatever else it has, are not the file's to erase. */
static void remove_tenant(struct journal *journal, const void *value, int64_t id)
{
    const struct tenant *tenant = value;
    store_delete_resource(journal->store, id);
    if (is_in_use(journal->store, tenant->id))
        tenant_enrol(journal->store, tenant->id, journal->now_ms);
}

const struct section tenant_section = {
    "tenants",
    "tenant",
    RESOURCE_TENANT,
    tenant_fields,
    .key = "id",
    .typed = none,
    .blank = blank_tenant,
    .free = free_tenant,
    .merge = merge_tenant,
    .save = save_tenant,
    .remove = remove_tenant,
};

/* Event types */

static void *blank_event_type(struct engine *engine G_GNUC_UNUSED)
{
    return g_new0(struct event_type, 1);
}

static void free_event_type(void *type)
{
    event_type_clear(type);
    g_free(type);
}

static bool merge_event_type(struct operation *operation G_GNUC_UNUSED, void *type,
                             const void *before G_GNUC_UNUSED, const json_t *document,
                             struct problem *problem)
{
    return event_type_merge(type, document, problem);
}

static void save_event_type(struct operation *operation, void *value, const void *before,
                            int64_t id)
{
    struct event_type *type = value;
    type->number = id;
    if (!before)
        type->created_ms = operation->journal.now_ms;
    event_type_save(operation->journal.store, type, operation->journal.now_ms,
                    &operation->answer.problem);
}

const struct section event_type_section = {
    "event_types",
    "event_type",
    RESOURCE_EVENT_TYPE,
    event_type_fields,
    .key = "name",
    .typed = (const char *const[]){"schema", "example", NULL},
    .blank = blank_event_type,
    .free = free_event_type,
    .merge = merge_event_type,
    .save = save_event_type,
    .remove = remove_resource,
};

/* Subscriptions */

static void *blank_subscription(struct engine *engine G_GNUC_UNUSED)
{
    return subscription_new();
}

static void free_subscription(void *subscription)
{
    subscription_unref(subscription);
}

static bool rotate(struct subscription *subscription, const json_t *document, int64_t now_ms,
                   struct problem *problem)
{
    json_auto_t *rotation = json_pack("{ss}", "overlap", "0s");
    for (const struct field *field = rotation_fields; field->name; field++)
        if (json_object_get(document, field->name) &&
            !json_is_null(json_object_get(document, field->name)))
            json_object_set(rotation, field->name, json_object_get(document, field->name));
    return subscription_rotate(subscription, rotation, now_ms, problem);
}

/* As on a source, `overlap` is no field: it says how a change of secret is to be made. */
static bool merge_subscription(struct operation *operation, void *subscription, const void *before,
                               const json_t *document, struct problem *problem)
{
    int64_t now_ms = operation->journal.now_ms;
    json_auto_t *fields = json_copy((json_t *)document);
    bool overlaps = json_object_del(fields, "overlap") == 0;
    bool rekeyed =
        before && (json_object_get(fields, "secret") || json_object_get(fields, "signing"));
    /* On a new one this only checks the overlap, ahead of the day that it is needed. */
    g_autoptr(subscription_t) scratch = overlaps && !rekeyed ? subscription_new() : NULL;
    if ((rekeyed || scratch) &&
        !rotate(rekeyed ? subscription : scratch, document, now_ms, problem))
        return false;
    return subscription_merge(subscription, fields,
                              operation->engine->options.transport.allowed_networks, now_ms,
                              problem);
}

static void save_subscription(struct operation *operation, void *value, const void *before,
                              int64_t id)
{
    struct subscription *subscription = value;
    subscription->id = id;
    if (!before)
        subscription->created_ms = operation->journal.now_ms;
    action_save_subscription(operation, subscription,
                             (before ? (const struct subscription *)before : subscription)->format);
}

static void remove_subscription(struct journal *journal, const void *value G_GNUC_UNUSED,
                                int64_t id)
{
    manage_delete_in(journal, id);
}

const struct section subscription_section = {
    "subscriptions",
    "subscription",
    RESOURCE_SUBSCRIPTION,
    subscription_fields,
    .key = "name",
    .per_tenant = true,
    .prefix = ID_SUBSCRIPTION,
    .typed = (const char *const[]){SUBSCRIPTION_SCRIPTS, NULL},
    .verbatim = true,
    .blank = blank_subscription,
    .free = free_subscription,
    .merge = merge_subscription,
    .save = save_subscription,
    .remove = remove_subscription,
};

/* Sources and schedules */

static void *blank_source(struct engine *engine)
{
    return origin_new(engine, &source_kind);
}

static void *blank_schedule(struct engine *engine)
{
    return origin_new(engine, &schedule_kind);
}

static void free_origin(void *origin)
{
    origin_free(origin);
}

static bool merge_origin(struct operation *operation, void *origin, const void *before,
                         const json_t *document, struct problem *problem)
{
    return origin_merge(origin, before, document, operation->journal.now_ms, problem);
}

static void save_origin(struct operation *operation, void *value, const void *before, int64_t id)
{
    struct origin *origin = value;
    origin->id = id;
    if (!before)
        origin->created_ms = operation->journal.now_ms;
    origin_save(origin, operation->journal.store);
}

const struct section source_section = {
    "sources",           "source",
    RESOURCE_SOURCE,     source_fields,
    .key = "name",       .prefix = ID_SOURCE,
    .typed = none,       .blank = blank_source,
    .free = free_origin, .merge = merge_origin,
    .save = save_origin, .remove = remove_resource,
};

const struct section schedule_section = {
    "schedules",           "schedule",
    RESOURCE_SCHEDULE,     schedule_fields,
    .key = "name",         .per_tenant = true,
    .prefix = ID_SCHEDULE, .typed = (const char *const[]){"payload", NULL},
    .verbatim = true,      .blank = blank_schedule,
    .free = free_origin,   .merge = merge_origin,
    .save = save_origin,   .remove = remove_resource,
};
