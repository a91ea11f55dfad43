#include "core/attributes.h"

#include "core/json.h"

#include <string.h>

#define HEX_DIGITS G_CSET_DIGITS "abcdef"

enum { ATTRIBUTES_BYTES_MAX = 8192, TRACE_STATE_MAX = 1024, TRACE_PARENT_MAX = 256 };

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

bool attribute_name_is_standard(const char *name)
{
    return consists_of(name, G_CSET_a_2_z G_CSET_DIGITS);
}

static bool has_control_character(const char *text)
{
    for (; *text; text = g_utf8_next_char(text))
        if (g_unichar_iscntrl(g_utf8_get_char(text)))
            return true;
    return false;
}

static const char *attribute_check(const char *name, const json_t *value)
{
    static const char *const elsewhere[] = {"specversion",     "type", "data", "data_base64",
                                            "datacontenttype", NULL};
    static const char *const texts[] = {"id", "source", "subject", "dataschema", "time", NULL};
    const char *text = json_string_value(value);
    int64_t time_ms = 0;
    if (!consists_of(name, G_CSET_a_2_z G_CSET_DIGITS "_"))
        return "may have only lower-case letters, digits and _ in its name";
    if (g_strv_contains(elsewhere, name))
        return "has a name that CloudEvents keeps for another purpose";
    if (g_strv_contains(texts, name) && (!text || !*text))
        return "must be a string, and not an empty one";
    if (strcmp(name, "time") == 0 && !time_parse(text, &time_ms))
        return "must be a time with an offset, like 2030-01-31T09:00:00Z";
    if (text && attribute_name_is_standard(name) && has_control_character(text))
        return "has a line break or another control character";
    return NULL;
}

/* A trace is left out: it may be added later, and an export must not outgrow the limit by it. */
static size_t counted_bytes(const json_t *attributes)
{
    json_auto_t *counted = json_copy((json_t *)attributes);
    if (trace_parent_is_valid(json_string_value(json_object_get(counted, TRACE_PARENT))))
        json_object_del(counted, TRACE_PARENT);
    if (trace_state_is_valid(json_string_value(json_object_get(counted, TRACE_STATE))))
        json_object_del(counted, TRACE_STATE);
    return json_dumpb(counted, NULL, 0, JSON_COMPACT);
}

bool attributes_check(const json_t *attributes, struct problem *problem)
{
    if (counted_bytes(attributes) > ATTRIBUTES_BYTES_MAX)
        return problem_set(problem, 422, "attributes",
                           "An event's attributes may total at most %d bytes.",
                           ATTRIBUTES_BYTES_MAX);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)attributes, name, value) {
        const char *complaint = attribute_check(name, value);
        if (complaint)
            return problem_set(problem, 422, name, "The attribute \"%.64s\" %s.", name, complaint);
    }
    return true;
}

static void attributes_clear(void *slot)
{
    json_decref(g_steal_pointer((json_t **)slot));
}

static bool attributes_parse(void *slot, const json_t *value, const char *name,
                             struct problem *problem)
{
    if (!json_is_object(value))
        return problem_set(problem, 422, name, "%s must be an object.", name);
    attributes_clear(slot);
    *(json_t **)slot = json_incref((json_t *)value);
    return attributes_check(value, problem);
}

const struct field_custom attributes_field = {attributes_parse, .clear = attributes_clear,
                                              .shape = "object"};

char *attribute_text(const struct event *event, const char *name)
{
    struct span value =
        event->attributes ? json_member(span_of_text(event->attributes), name) : (struct span){0};
    if (!value.data || value.data[0] != '"')
        return NULL;
    GString *text = g_string_sized_new(value.size);
    json_append_text(text, value);
    return g_string_free(text, FALSE);
}

static bool is_printable(const char *text, size_t limit)
{
    size_t length = 0;
    while (g_ascii_isprint(text[length]))
        length++;
    return length > 0 && length <= limit && !text[length];
}

bool trace_parent_is_valid(const char *text)
{
    /* The version, the trace, the parent and the flags. The ids may not be all zeros. */
    static const size_t widths[] = {2, 32, 16, 2};
    if (!text || !is_printable(text, TRACE_PARENT_MAX) || g_str_has_prefix(text, "ff"))
        return false;
    const char *at = text;
    for (size_t i = 0; i < G_N_ELEMENTS(widths); at += widths[i++]) {
        if (i > 0 && *at++ != '-')
            return false;
        if (strspn(at, HEX_DIGITS) != widths[i] || (widths[i] > 2 && strspn(at, "0") == widths[i]))
            return false;
    }
    /* A later version may add fields. */
    return !*at || (*at == '-' && !g_str_has_prefix(text, "00"));
}

bool trace_state_is_valid(const char *text)
{
    return text && is_printable(text, TRACE_STATE_MAX) && strchr(text, '=');
}

char *media_type_of(const char *content_type)
{
    return g_strstrip(g_ascii_strdown(content_type, (gssize)strcspn(content_type, ";")));
}

bool media_type_is_json(const char *content_type)
{
    g_autofree char *type = media_type_of(content_type);
    return g_str_has_suffix(type, "/json") || g_str_has_suffix(type, "+json");
}
