#include "delivery/access/audit.h"

#include "core/crypto.h"
#include "core/emit.h"
#include "core/event.h"
#include "core/field_kinds.h"
#include "core/json.h"
#include "delivery/access/token.h"
#include "store/document.h"
#include "subscriptions/tenant.h"

#include <string.h>

#define AT(member) offsetof(struct audit_entry, member)
#define AGE_MAX_MS (400 * DAY_MS)

/* The bound is for each tenant, so that none can push another's entries out. */
enum { ENTRIES_MAX = 10000 };

static const char *const action_names[] = {"", "created", "updated", "deleted", NULL};

static const struct field actor_fields[] = {
    {"token", FIELD_ID, AT(token), .prefix = ID_TOKEN},
    {"name", FIELD_TEXT, AT(token_name), .max = 128},
    {"tenant", FIELD_TEXT, AT(token_tenant), .max = TENANT_MAX},
    {0},
};

const struct field audit_fields[] = {
    {"id", FIELD_ID, AT(id), .prefix = ID_AUDIT},
    {"at", FIELD_TIME, AT(at_ms), .flags = 0},
    {"actor", FIELD_OBJECT, 0, .members = actor_fields,
     .about = "the token that made the change; all null for the operator's own"},
    {"action", FIELD_CHOICE, AT(action), .choices = action_names},
    {"kind", FIELD_TEXT, AT(kind), .max = 32, .about = "what was changed, such as subscription"},
    {"resource", FIELD_TEXT, AT(resource), .max = TYPE_MAX, .about = "its id or name"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX},
    {"fields", FIELD_CUSTOM, AT(fields), .custom = &string_list_field,
     .about = "the names of the fields that changed"},
    {0},
};

static const struct {
    char *noun;
    const char *prefix; /* NULL if it goes by its name */
} kinds[RESOURCE_KINDS_MAX] = {
    [RESOURCE_SUBSCRIPTION] = {"subscription", ID_SUBSCRIPTION},
    [RESOURCE_SOURCE] = {"source", ID_SOURCE},
    [RESOURCE_SCHEDULE] = {"schedule", ID_SCHEDULE},
    [RESOURCE_TOKEN] = {"token", ID_TOKEN},
    [RESOURCE_PORTAL_LINK] = {"portal_link", ID_TOKEN},
    [RESOURCE_TENANT] = {"tenant", NULL},
    [RESOURCE_EVENT_TYPE] = {"event_type", NULL},
};

/* These only follow from other changes. */
static const char *const derived_fields[] = {
    "updated_at",      "revision",        "resumed_at",      "failing_since",         "next_at",
    "disabled_reason", "retired_secrets", "previous_secret", "previous_secret_until", NULL,
};

/* Returns whether there are any. */
static bool emit_differences(GString *out, struct span before, struct span after)
{
    struct problem ignored;
    json_auto_t *old = json_parse_document(before, NULL, NULL, &ignored);
    json_auto_t *new = json_parse_document(after, NULL, NULL, &ignored);
    size_t start = out->len;
    const char *name;
    json_t *value;
    json_object_foreach(new, name, value)
        if (!json_equal(value, json_object_get(old, name)) &&
            !g_strv_contains(derived_fields, name))
            emit_text(out, NULL, name);
    json_object_foreach(old, name, value)
        if (!json_object_get(new, name) && !g_strv_contains(derived_fields, name))
            emit_text(out, NULL, name);
    return out->len > start;
}

static const char *label_of(const struct resource *resource, char id[ID_TEXT_SIZE])
{
    if (kinds[resource->kind].prefix)
        return id_format(kinds[resource->kind].prefix, resource->id, id);
    return resource->kind == RESOURCE_TENANT ? resource->tenant : resource->name;
}

static void write_entry(const struct audit *audit, const struct resource *resource,
                        enum audit_action action, char *fields)
{
    char id[ID_TEXT_SIZE];
    bool shared = strcmp(resource->tenant, EVERY_TENANT) == 0;
    struct audit_entry entry = {
        store_new_id(audit->store),
        audit->now_ms,
        audit->actor->token,
        audit->actor->name,
        audit->actor->tenant,
        action,
        kinds[resource->kind].noun,
        (char *)label_of(resource, id),
        shared ? NULL : (char *)resource->tenant,
        fields,
    };
    document_save(audit->store,
                  (struct resource){RESOURCE_AUDIT, entry.id, .tenant = resource->tenant},
                  audit_fields, &entry);
}

static void note_tenant(struct audit *audit, const char *tenant, bool gained)
{
    if (!audit->tenants)
        audit->tenants = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    if (gained || !g_hash_table_contains(audit->tenants, tenant))
        g_hash_table_insert(audit->tenants, g_strdup(tenant), gained ? audit : NULL);
}

void audit_note(struct audit *audit, const struct resource *resource)
{
    if (!audit->actor || !kinds[resource->kind].noun)
        return;
    g_autoptr(GBytes) before = resource->document.data
                                   ? store_get_resource(audit->store, resource->kind, resource->id)
                                   : NULL;
    enum audit_action action = before                    ? AUDIT_UPDATED
                               : resource->document.data ? AUDIT_CREATED
                                                         : AUDIT_DELETED;
    g_autoptr(GString) fields = g_string_new("[");
    if (before && !emit_differences(fields, span_of_bytes(before), resource->document))
        return;
    emit_close(fields, ']');
    write_entry(audit, resource, action, fields->str);
    note_tenant(audit, resource->tenant, action == AUDIT_CREATED);
}

void audit_close(struct audit *audit)
{
    if (!audit->tenants)
        return;
    /* Enrolling is the gateway's doing, and gets no entry. */
    audit->actor = NULL;
    GHashTableIter tenants;
    g_hash_table_iter_init(&tenants, audit->tenants);
    for (gpointer tenant, gained; g_hash_table_iter_next(&tenants, &tenant, &gained);) {
        if (gained && strcmp(tenant, EVERY_TENANT) != 0)
            tenant_enrol(audit->store, tenant, audit->now_ms);
        while (document_trim(audit->store, RESOURCE_AUDIT, tenant, INT64_MAX, ENTRIES_MAX))
            continue;
    }
    document_trim(audit->store, RESOURCE_AUDIT, NULL, id_floor(audit->now_ms - AGE_MAX_MS), 0);
    g_clear_pointer(&audit->tenants, g_hash_table_unref);
}
