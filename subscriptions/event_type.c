#include "subscriptions/event_type.h"

#include "core/event.h"
#include "core/field_kinds.h"
#include "store/document.h"

#include <string.h>

#define AT(member) offsetof(struct event_type, member)

enum { EVENT_TYPES_MAX = 10000 };

const struct field event_type_fields[] = {
    {"name", FIELD_TEXT, AT(name), .max = TYPE_MAX, .flags = FIELD_REQUIRED, .check = type_check,
     .about = "the type, such as invoice.paid"},
    {"description", FIELD_CUSTOM, AT(description), .custom = &prose_field,
     .about = "when it is published, and what it means"},
    {"schema", FIELD_CUSTOM, AT(schema), .custom = &json_object_field,
     .about = "a JSON Schema of its payload, for readers"},
    {"example", FIELD_CUSTOM, AT(example), .custom = &json_value_field, .about = "a payload"},
    {"group", FIELD_TEXT, AT(group), .max = 256, .about = "a heading to list it under"},
    {"feature_flags", FIELD_CUSTOM, AT(feature_flags), .custom = &string_list_field,
     .about = "labels for your own use"},
    {"archived", FIELD_BOOL, AT(archived), "false", .about = "no longer published or listed"},
    {"deprecated", FIELD_BOOL, AT(deprecated), "false", .about = "published, but on its way out"},
    {"created_at", FIELD_TIME, AT(created_ms), .flags = FIELD_KEPT},
    {"updated_at", FIELD_TIME, AT(updated_ms), .flags = FIELD_KEPT},
    {0},
};

void event_type_clear(struct event_type *type)
{
    fields_clear(event_type_fields, type);
    type->number = 0;
}

bool event_type_decode(struct span document, struct event_type *type)
{
    return document_decode(event_type_fields, type, document);
}

static int64_t number_of(struct store *store, const char *name)
{
    return store_find_resource(store, RESOURCE_EVENT_TYPE, EVERY_TENANT, name);
}

bool event_type_load(struct store *store, const char *name, struct event_type *type)
{
    type->number = type_check(name) ? 0 : number_of(store, name);
    return document_load(store, RESOURCE_EVENT_TYPE, type->number, event_type_fields, type);
}

static void collect_name(void *names, const struct resource *resource)
{
    g_ptr_array_add(names, g_strdup(resource->name));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *event_type_names(struct store *store)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    store_visit_resources(store, RESOURCE_EVENT_TYPE, NULL, 0, INT_MAX, collect_name, names);
    g_ptr_array_sort(names, compare_names);
    return names;
}

bool event_type_merge(struct event_type *type, const json_t *document, struct problem *problem)
{
    g_autofree char *name = g_strdup(type->name);
    return fields_merge(event_type_fields, type, document, FOR_USER, problem) &&
           fields_require(event_type_fields, type, problem) &&
           (!type->number || strcmp(name, type->name) == 0 ||
            problem_set(problem, 422, "name", "name cannot be changed; make a new event type."));
}

bool event_types_have_room(struct store *store, size_t count, struct problem *problem)
{
    return (count <= EVENT_TYPES_MAX && !document_count_reaches(store, RESOURCE_EVENT_TYPE, NULL,
                                                                EVENT_TYPES_MAX - count + 1)) ||
           problem_set(problem, 422, NULL, "The catalogue may have at most %d types.",
                       EVENT_TYPES_MAX);
}

bool event_type_save(struct store *store, struct event_type *type, int64_t now_ms,
                     struct problem *problem)
{
    if (!type->number) {
        if (number_of(store, type->name))
            return problem_set(problem, 409, "name", "The catalogue has this type already.");
        if (!event_types_have_room(store, 1, problem))
            return false;
        type->number = store_new_id(store);
        type->created_ms = now_ms;
    }
    type->updated_ms = now_ms;
    struct resource resource = {RESOURCE_EVENT_TYPE, type->number, EVERY_TENANT,
                                .name = type->name};
    document_save(store, resource, event_type_fields, type);
    return true;
}

void event_type_delete(struct store *store, const struct event_type *type)
{
    store_delete_resource(store, type->number);
}

void event_type_emit(const struct event_type *type, GString *out)
{
    fields_emit(event_type_fields, type, FOR_USER, out);
}

bool event_type_refuse(const char *name, struct problem *problem)
{
    return problem_set(problem, 422, "type",
                       "The type %s is not in the catalogue, or is archived. Add it under "
                       "/v1/event-types first.",
                       name);
}
