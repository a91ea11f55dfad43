/* Reading a configuration's entries, and telling which resource each is about. */
#include "admin/configuration/picture.h"
#include "admin/configuration/plan.h"
#include "core/json.h"

#include <string.h>

static bool is_unnamed(struct plan *plan, const struct section *section, const char *tenant,
                       int64_t id)
{
    void *value = section_load(section, plan->operation, id);
    if (!value)
        return false;
    json_auto_t *picture = picture_take(section, value, FOR_STORE);
    section->free(value);
    return !picture_text(picture, section->key) &&
           g_strcmp0(picture_text(picture, "tenant"), tenant) == 0;
}

int64_t plan_look_up(struct plan *plan, const struct section *section, const char *tenant,
                     const char *name)
{
    struct store *store = plan->operation->journal.store;
    int64_t id = 0;
    if (section == &tenant_section)
        store_list_resources(store, section->resource, name, INT64_MAX, 0, &id, 1);
    else
        id = store_find_resource(store, section->resource, tenant, name);
    if (id || !section->prefix)
        return id;
    id = id_parse(section->prefix, name);
    return is_unnamed(plan, section, tenant, id) ? id : 0;
}

/* The tables take a name in any letter case, and the steps that follow look for lower case. */
static json_t *in_lower_case(const json_t *document, struct problem *problem)
{
    json_auto_t *lowered = json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)document, key, value) {
        g_autofree char *lower = g_ascii_strdown(key, -1);
        if (json_object_get(lowered, lower)) {
            problem_set(problem, 422, key, "%.64s is given twice.", key);
            return NULL;
        }
        json_object_set(lowered, lower, value);
    }
    return g_steal_pointer(&lowered);
}

static bool read_identity(struct step *step, struct problem *problem)
{
    const struct section *section = step->section;
    const struct field fields[] = {
        {section->key, FIELD_TEXT, offsetof(struct step, name), .max = KEY_MAX,
         .flags = FIELD_REQUIRED, .about = "the next run finds the entry by it"},
        {section->per_tenant ? "tenant" : NULL, FIELD_TEXT, offsetof(struct step, tenant),
         DEFAULT_TENANT, .max = TENANT_MAX},
        {0},
    };
    json_auto_t *identity = json_object();
    for (const struct field *field = fields; field->name; field++)
        json_object_set(identity, field->name, json_object_get(step->document, field->name));
    return fields_parse(fields, step, identity, problem);
}

static bool read_entry(struct plan *plan, struct step *step, struct span text,
                       struct problem *problem)
{
    const struct section *section = step->section;
    if (text.data[0] != '{')
        return problem_set(problem, 422, NULL, "Each of the %s must be a map of fields, with a %s.",
                           section->name, section->key);
    json_auto_t *document = section_parse(section, text, problem);
    step->document = document ? in_lower_case(document, problem) : NULL;
    if (!step->document || !read_identity(step, problem))
        return false;
    if (plan_find(plan, section, step->tenant, step->name))
        return problem_set(problem, 422, section->key, "An earlier entry has the %s %s too.",
                           section->key, step->name);

    step->masked = memmem(text.data, text.size, MASK, strlen(MASK)) != NULL;
    step->id = plan_look_up(plan, section, step->tenant, step->name);
    step->action = step->id ? ACTION_NONE : ACTION_CREATE;
    if (!step->id)
        step->id =
            plan->options.dry_run ? plan->steps->len : store_new_id(plan->operation->journal.store);
    if (g_hash_table_contains(plan->by_id, &step->id))
        return problem_set(problem, 422, section->key, "An earlier entry is about this one too.");
    plan_enter(plan, step);
    return true;
}

static void read_section(struct plan *plan, const struct section *section, struct span list)
{
    struct problem problem;
    if (list.data[0] != '[') {
        problem_set(&problem, 422, section->name, "%s must be a list of entries.", section->name);
        plan_blame(plan, NULL, &problem);
        return;
    }
    struct span text = {0};
    for (int index = 0; plan->mistakes->len < MISTAKES_MAX && json_next_item(list, &text);
         index++) {
        struct step *step = plan_add(plan, section, index);
        if (read_entry(plan, step, text, &problem))
            continue;
        plan_blame(plan, step, &problem);
        g_clear_pointer(&step->document, json_decref);
    }
}

static bool read_name(struct plan *plan, struct span text, struct problem *problem)
{
    static const struct field fields[] = {
        {"name", FIELD_TEXT, offsetof(struct plan, name), .max = CONFIGURATION_NAME_MAX}, {0}};
    json_auto_t *document =
        json_pack("{so?}", "name", json_loadb(text.data, text.size, JSON_DECODE_ANY, NULL));
    return fields_merge(fields, plan, document, FOR_USER, problem);
}

/* Notes where a section is, or reads the name. */
static bool read_member(struct plan *plan, const char *key, struct span value,
                        struct span lists[SECTION_COUNT], struct problem *problem)
{
    if (g_ascii_strcasecmp(key, "name") == 0)
        return read_name(plan, value, problem);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (sections[i] != section_named(key))
            continue;
        if (lists[i].data)
            return problem_set(problem, 422, key, "%s is given twice.", key);
        lists[i] = value;
        return true;
    }
    return problem_set(problem, 422, key,
                       "%.64s is not known here; the choices are name, tenants, event_types, "
                       "subscriptions, sources, schedules.",
                       key);
}

void plan_read(struct plan *plan, struct span body)
{
    struct span lists[SECTION_COUNT] = {0};
    g_autoptr(GString) key = g_string_new(NULL);
    for (struct span item = {0}; json_next_item(body, &item);) {
        struct problem problem;
        json_append_text(g_string_truncate(key, 0), item);
        json_next_item(body, &item);
        if (!read_member(plan, key->str, item, lists, &problem))
            plan_blame(plan, NULL, &problem);
    }
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (lists[i].data && lists[i].data[0] != 'n')
            read_section(plan, sections[i], lists[i]);
}
