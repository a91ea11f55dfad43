#include "svix/applications.h"

#include "admin/access/erasure.h"
#include "core/emit.h"
#include "core/metadata.h"
#include "svix/page.h"
#include "svix/svix.h"
#include "svix/translate.h"

#include <string.h>

#define ID_APPLICATION "app_"
#define AT(member) offsetof(struct application_in, member)

struct application_in {
    char *name, *uid, *metadata;
    struct throttle throttle;
};

static const struct field application_fields[] = {
    {"name", FIELD_TEXT, AT(name), .max = 256, .flags = FIELD_REQUIRED,
     .about = "say what people should call the application"},
    {"uid", FIELD_TEXT, AT(uid), .max = TENANT_MAX, .check = tenant_check,
     .about = "your own name for it, which paths take in place of its id"},
    THROTTLE_FIELDS(struct application_in),
    {"metadata", FIELD_CUSTOM, AT(metadata), .custom = &metadata_field,
     .about = "strings for your own use"},
    {0},
};

/* An id that somebody chose is a uid too. */
static const char *uid_of(const struct tenant *tenant)
{
    return tenant->alias || g_str_has_prefix(tenant->id, ID_APPLICATION) ? tenant->alias
                                                                         : tenant->id;
}

static void write_application(GString *out, const struct tenant *tenant)
{
    emit_open(out, NULL, '{');
    emit_text(out, "id", tenant->id);
    emit_text(out, "uid", uid_of(tenant));
    emit_text(out, "name", tenant->name ? tenant->name : tenant->id);
    throttle_emit(out, tenant->delivery_limit);
    metadata_field.emit(out, "metadata", &tenant->metadata, FOR_USER);
    emit_time(out, "createdAt", tenant->created_ms);
    emit_time(out, "updatedAt", tenant->updated_ms);
    emit_close(out, '}');
}

/* Changes the tenant or, given an `id`, makes it. */
static bool save(struct operation *operation, struct tenant *tenant, const char *id,
                 struct translation translation, const struct application_in *input)
{
    struct problem *problem = &operation->answer.problem;
    json_auto_t *document = translation.to = json_object();
    if (id) {
        tenant_clear(tenant);
        json_object_set_new(document, "id", json_string_nocheck(id));
    }
    translate_copy(&translation, "name", "name");
    translate_copy(&translation, "metadata", "metadata");
    translate_copy(&translation, "uid", "alias");
    translate_throttle(&translation, input->throttle, "delivery_limit");
    if (!tenant_merge(tenant, document, problem))
        return translate_problem(problem, "id", "uid");
    if (g_strcmp0(tenant->alias, tenant->id) == 0 && !g_str_has_prefix(tenant->id, ID_APPLICATION))
        g_clear_pointer(&tenant->alias, g_free);
    return tenant_save(operation->journal.store, tenant, operation->journal.now_ms, problem) ||
           problem_set(problem, 409, "uid", "Another application has this as its id or uid.");
}

static void save_and_answer(struct ask *ask, const char *id)
{
    struct translation translation = {ask->document, .whole = !ask->recipe->partial};
    if (save(&ask->operation, &ask->application, id, translation, ask->input))
        write_application(ask_answer(ask, id ? 201 : 200), &ask->application);
}

bool application_make_implied(struct operation *operation, const char *name, const json_t *member,
                              struct tenant *made)
{
    struct problem *problem = &operation->answer.problem;
    if (!member || actor_tenant(operation->actor) || operation->actor->scope != SCOPE_MANAGE)
        return ask_refuse_missing(problem, "application");

    struct application_in input = {0};
    bool done = fields_parse(application_fields, &input, member, problem) &&
                (g_strcmp0(input.uid, name) == 0 ||
                 problem_set(problem, 422, "uid", "uid must be the one in the path.")) &&
                save(operation, made, name, (struct translation){member, .whole = true}, &input);
    fields_clear(application_fields, &input);
    return done || translate_place(problem, "application");
}

static void get_run(struct ask *ask)
{
    write_application(ask_answer(ask, 200), &ask->application);
}

static void create_run(struct ask *ask)
{
    const char *uid = ((struct application_in *)ask->input)->uid;
    char id[ID_TEXT_SIZE];
    if (uid && ask->query.get_if_exists && ask_find_application(ask, uid))
        get_run(ask);
    else
        save_and_answer(ask, uid ? uid : id_format(ID_APPLICATION, store_new_id(ask->store), id));
}

static void upsert_run(struct ask *ask)
{
    const char *name = ask->names[0];
    bool found = ask_find_application(ask, name);
    /* So that the same request finds it again. */
    if (!((struct application_in *)ask->input)->uid && g_strcmp0(ask->application.alias, name) == 0)
        json_object_set_new(ask->document, "uid", json_string(name));
    save_and_answer(ask, found ? NULL : name);
}

static void patch_run(struct ask *ask)
{
    save_and_answer(ask, NULL);
}

static void delete_run(struct ask *ask)
{
    erasure_begin(&ask->operation.journal, ask->application.id, &(struct task){0});
    ask->operation.answer.status = 204;
}

struct endpoints {
    bool any, any_enabled;
};

static void note_endpoint(void *context, const struct resource *resource)
{
    struct endpoints *endpoints = context;
    g_autoptr(subscription_t) subscription = subscription_decode(resource->document);
    endpoints->any = true;
    endpoints->any_enabled |= subscription && subscription->state != SUBSCRIPTION_DISABLED;
}

static bool is_excluded(const struct ask *ask, const char *tenant)
{
    const struct ask_query *query = &ask->query;
    struct endpoints endpoints = {0};
    if (query->needs_endpoint || query->needs_enabled_endpoint)
        store_visit_resources(ask->store, RESOURCE_SUBSCRIPTION, tenant, 0, INT_MAX, note_endpoint,
                              &endpoints);
    return endpoints.any ? query->needs_enabled_endpoint && !endpoints.any_enabled
                         : query->needs_endpoint;
}

static void offer(struct page *page, const char *mark, struct span document)
{
    g_auto(tenant_t) tenant = {0};
    bool wanted = tenant_decode(document, &tenant) && !is_excluded(page->ask, tenant.id);
    GString *out = wanted ? page_add(page, mark) : NULL;
    if (out)
        write_application(out, &tenant);
}

static void list_run(struct ask *ask)
{
    struct page page = page_begin(ask, ORDER_ASCENDING);
    page_resources(&page, RESOURCE_TENANT, actor_tenant(ask->operation.actor), ID_APPLICATION,
                   offer);
    page_end(&page);
}

static const struct field list_fields[] = {
    PAGE_FIELDS,
    ORDER_FIELD,
    {"exclude_apps_with_no_endpoints", FIELD_BOOL, QUERY_AT(needs_endpoint), "false",
     .about = "leaves out those with no endpoints"},
    {"exclude_apps_with_disabled_endpoints", FIELD_BOOL, QUERY_AT(needs_enabled_endpoint), "false",
     .about = "leaves out those whose endpoints are all disabled"},
    {0},
};

static const struct field create_fields[] = {
    {"get_if_exists", FIELD_BOOL, QUERY_AT(get_if_exists), "false",
     .about = "if the uid is taken, answer with that application"},
    {0},
};

#define APPLICATION_BODY ASK_BODY(application_fields, struct application_in)

ASK_HANDLER(list, ASK_ON(ON_SEARCHER), list_run, .takes.query = list_fields)
ASK_HANDLER(create, ASK_ON(ON_WRITER), create_run, .takes.query = create_fields, APPLICATION_BODY,
            .remembered_as = "application")
ASK_HANDLER(get, ASK_ON(ON_READER), get_run, .path = {PART_APPLICATION})
ASK_HANDLER(upsert, ASK_ON(ON_WRITER), upsert_run, APPLICATION_BODY)
ASK_HANDLER(patch, ASK_ON(ON_WRITER), patch_run, {PART_APPLICATION}, APPLICATION_BODY,
            .partial = true)
ASK_HANDLER(destroy, ASK_ON(ON_WRITER), delete_run, .path = {PART_APPLICATION})

const struct route svix_application_routes[] = {
    {"GET", "/api/v1/app", ASKS(list), .need = NEED_READ, .open_to = TO_TENANT},
    {"POST", "/api/v1/app", ASKS(create)},
    {"GET", "/api/v1/app/{}", ASKS(get), .need = NEED_READ, .open_to = TO_PORTAL},
    {"PUT", "/api/v1/app/{}", ASKS(upsert)},
    {"PATCH", "/api/v1/app/{}", ASKS(patch)},
    {"DELETE", "/api/v1/app/{}", ASKS(destroy)},
    {0},
};
