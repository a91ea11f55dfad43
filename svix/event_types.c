/* The catalogue of event types. */
#include "core/emit.h"
#include "core/field_kinds.h"
#include "subscriptions/event_type.h"
#include "svix/page.h"
#include "svix/svix.h"
#include "svix/translate.h"

#include <string.h>

#define AT(member) offsetof(struct event_type_in, member)

/* Svix keeps a schema for each version of a type. We keep one, under the name of its first. */
#define SOLE_VERSION "1"

struct event_type_in {
    char *name, *description, *group;
    json_t *schemas;
    bool archived, deprecated;
};

static const struct field type_fields[] = {
    {"name", FIELD_TEXT, AT(name), .max = TYPE_MAX, .check = type_check,
     .about = "required, unless the path has it"},
    {"description", FIELD_CUSTOM, AT(description), .custom = &prose_field,
     .about = "when it is published, and what it means"},
    {"schemas", FIELD_CUSTOM, AT(schemas), .custom = &any_json_field,
     .about = "a JSON Schema under the version \"1\"", .shape = "object{}"},
    {"groupName", FIELD_TEXT, AT(group), .max = 256, .about = "a heading to list it under"},
    {"archived", FIELD_BOOL, AT(archived), "false", .about = "no longer published or listed"},
    {"deprecated", FIELD_BOOL, AT(deprecated), "false", .about = "published, but on its way out"},
    {"featureFlags", FIELD_CUSTOM, 0, .custom = &unsupported_field},
    {"featureFlag", FIELD_CUSTOM, 0, .custom = &unsupported_field},
    {0},
};

static void write_type(GString *out, const struct event_type *type, bool with_schema)
{
    emit_open(out, NULL, '{');
    emit_text(out, "name", type->name);
    emit_text(out, "description", type->description ? type->description : "");
    emit_text(out, "groupName", type->group);
    emit_bool(out, "archived", type->archived);
    emit_bool(out, "deprecated", type->deprecated);
    if (with_schema && type->schema) {
        emit_open(out, "schemas", '{');
        emit_raw(out, SOLE_VERSION, type->schema, strlen(type->schema));
        emit_close(out, '}');
    } else {
        emit_null(out, "schemas");
    }
    emit_time(out, "createdAt", type->created_ms);
    emit_time(out, "updatedAt", type->updated_ms);
    emit_close(out, '}');
}

static bool translate_schemas(const struct translation *translation, const json_t *schemas,
                              struct problem *problem)
{
    json_t *schema = json_object_get(schemas, SOLE_VERSION);
    if (schemas &&
        (!json_is_object(schemas) || json_object_size(schemas) != json_is_object(schema)))
        return problem_set(problem, 422, "schemas",
                           "schemas must be {\"1\": SCHEMA}: a type has one schema here.");
    if (translate_covers(translation, "schemas"))
        json_object_set(translation->to, "schema", schema ? schema : json_null());
    return true;
}

static bool save(struct ask *ask, struct event_type *type)
{
    return event_type_save(ask->store, type, ask->operation.journal.now_ms, ask->problem);
}

static void save_and_answer(struct ask *ask, struct event_type *type, const char *name, int status)
{
    json_auto_t *document = json_object();
    struct translation translation = {ask->document, document, .whole = !ask->recipe->partial};
    json_object_set_new(document, "name", name ? json_string_nocheck(name) : json_null());
    translate_copy(&translation, "description", "description");
    translate_copy(&translation, "groupName", "group");
    translate_copy(&translation, "archived", "archived");
    translate_copy(&translation, "deprecated", "deprecated");
    if (translate_schemas(&translation, ((struct event_type_in *)ask->input)->schemas,
                          ask->problem) &&
        event_type_merge(type, document, ask->problem) && save(ask, type))
        write_type(ask_answer(ask, status), type, true);
}

/* Making a type again brings it back from the archive. */
static void create_run(struct ask *ask)
{
    const char *name = ((struct event_type_in *)ask->input)->name;
    g_auto(event_type_t) type = {0};
    if (name && event_type_load(ask->store, name, &type) && !type.archived)
        event_type_clear(&type);
    save_and_answer(ask, &type, name, 201);
}

static bool find(struct ask *ask, struct event_type *type)
{
    return event_type_load(ask->store, ask->names[0], type) ||
           ask_refuse_missing(ask->problem, "event type");
}

static void change_run(struct ask *ask)
{
    const char *name = ((struct event_type_in *)ask->input)->name;
    g_auto(event_type_t) type = {0};
    bool found =
        ask->recipe->partial ? find(ask, &type) : event_type_load(ask->store, ask->names[0], &type);
    if (name && strcmp(name, ask->names[0]) != 0)
        problem_set(ask->problem, 422, "name", "name must be the one in the path.");
    else if (!ask->problem->status)
        save_and_answer(ask, &type, ask->names[0], found ? 200 : 201);
}

static void get_run(struct ask *ask)
{
    g_auto(event_type_t) type = {0};
    if (find(ask, &type))
        write_type(ask_answer(ask, 200), &type, true);
}

static void delete_run(struct ask *ask)
{
    g_auto(event_type_t) type = {0};
    if (!find(ask, &type))
        return;
    type.archived = true;
    if (ask->query.expunge)
        event_type_delete(ask->store, &type);
    else
        save(ask, &type);
    ask->operation.answer.status = 204;
}

static void list_run(struct ask *ask)
{
    g_autoptr(GPtrArray) names = event_type_names(ask->store);
    struct page page = page_begin(ask, ORDER_ASCENDING);
    for (size_t step = 0; step < names->len && !page.more; step++) {
        const char *name = names->pdata[page_index(&page, step, names->len)];
        g_auto(event_type_t) type = {0};
        bool wanted = page_is_ahead(&page, name) && event_type_load(ask->store, name, &type) &&
                      (!type.archived || ask->query.include_archived);
        GString *out = wanted ? page_add(&page, name) : NULL;
        if (out)
            write_type(out, &type, ask->query.with_content);
    }
    page_end(&page);
}

static const struct field list_fields[] = {
    PAGE_FIELDS,
    ORDER_FIELD,
    {"include_archived", FIELD_BOOL, QUERY_AT(include_archived), "false",
     .about = "include the archived types"},
    {"with_content", FIELD_BOOL, QUERY_AT(with_content), "false", .about = "include the schemas"},
    {0},
};

static const struct field delete_fields[] = {
    {"expunge", FIELD_BOOL, QUERY_AT(expunge), "false",
     .about = "delete it, rather than archive it"},
    {0},
};

#define TYPE_BODY ASK_BODY(type_fields, struct event_type_in)

ASK_HANDLER(list, ASK_ON(ON_SEARCHER), list_run, .takes.query = list_fields)
ASK_HANDLER(create, ASK_ON(ON_WRITER), create_run, TYPE_BODY, .remembered_as = "event type")
ASK_HANDLER(get, ASK_ON(ON_READER), .run = get_run)
ASK_HANDLER(upsert, ASK_ON(ON_WRITER), change_run, TYPE_BODY)
ASK_HANDLER(patch, ASK_ON(ON_WRITER), change_run, TYPE_BODY, .partial = true)
ASK_HANDLER(destroy, ASK_ON(ON_WRITER), delete_run, .takes.query = delete_fields)

const struct route svix_event_type_routes[] = {
    {"GET", "/api/v1/event-type", ASKS(list), .need = NEED_TOKEN, .open_to = TO_PORTAL},
    {"POST", "/api/v1/event-type", ASKS(create)},
    {"GET", "/api/v1/event-type/{}", ASKS(get), .need = NEED_TOKEN, .open_to = TO_PORTAL},
    {"PUT", "/api/v1/event-type/{}", ASKS(upsert)},
    {"PATCH", "/api/v1/event-type/{}", ASKS(patch)},
    {"DELETE", "/api/v1/event-type/{}", ASKS(destroy)},
    {0},
};
