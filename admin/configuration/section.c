#include "admin/configuration/section.h"

#include "core/json.h"
#include "store/document.h"

const struct section *const sections[SECTION_COUNT] = {
    &tenant_section, &event_type_section, &subscription_section, &source_section, &schedule_section,
};

const struct section *section_named(const char *name)
{
    for (size_t i = 0; i < SECTION_COUNT; i++)
        if (g_ascii_strcasecmp(sections[i]->name, name) == 0)
            return sections[i];
    return NULL;
}

void *section_decode(const struct section *section, struct engine *engine, struct span document)
{
    void *value = section->blank(engine);
    if (document_decode(section->fields, value, document))
        return value;
    section->free(value);
    return NULL;
}

void *section_load(const struct section *section, struct operation *operation, int64_t id)
{
    g_autoptr(GBytes) document =
        id ? store_get_resource(operation->journal.store, section->resource, id) : NULL;
    return document ? section_decode(section, operation->engine, span_of_bytes(document)) : NULL;
}

json_t *section_parse(const struct section *section, struct span text, struct problem *problem)
{
    return section->verbatim ? json_parse_quoting(text, section->typed, problem)
                             : json_parse_document(text, NULL, NULL, problem);
}

bool section_is_verbatim(const struct section *section, const char *field)
{
    return section->verbatim && g_strv_contains(section->typed, field);
}
