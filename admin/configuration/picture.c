#include "admin/configuration/picture.h"

#include "core/emit.h"
#include "core/json.h"
#include "core/json_compact.h"

#include <stdlib.h>
#include <string.h>

static GString *write_fields(const struct section *section, const void *value,
                             enum audience audience, unsigned without_flags)
{
    GString *text = g_string_append_c(g_string_sized_new(KIB), '{');
    for (const struct field *field = section->fields; field->name; field++) {
        if (field->flags & without_flags)
            continue;
        if (audience == FOR_USER && strcmp(field->name, "secret") == 0)
            emit_text(text, field->name, MASK);
        else
            fields_emit((const struct field[]){*field, {0}}, value, audience, text);
    }
    return g_string_append_c(text, '}');
}

json_t *picture_take(const struct section *section, const void *value, enum audience audience)
{
    g_autoptr(GString) text = write_fields(section, value, audience, FIELD_KEPT);
    struct problem problem;
    struct span span = {text->str, text->len};
    return audience == FOR_USER ? section_parse(section, span, &problem)
                                : json_parse_document(span, NULL, NULL, &problem);
}

bool pictures_are_identical(const struct section *section, const void *a, const void *b,
                            bool with_secret)
{
    unsigned without_flags = FIELD_KEPT | (with_secret ? 0 : FIELD_HIDDEN);
    g_autoptr(GString) first = write_fields(section, a, FOR_STORE, without_flags);
    g_autoptr(GString) second = write_fields(section, b, FOR_STORE, without_flags);
    return g_string_equal(first, second);
}

const char *picture_text(const json_t *picture, const char *field)
{
    return json_string_value(json_object_get(picture, field));
}

void picture_unmask(json_t *document, const json_t *shown, const json_t *stored)
{
    const char *key;
    json_t *value;
    json_object_foreach(document, key, value) {
        const json_t *mask = json_object_get(shown, key);
        if (json_is_object(value))
            picture_unmask(value, mask, json_object_get(stored, key));
        else if (json_is_string(value) && json_equal(value, mask))
            json_object_set(document, key, json_object_get(stored, key));
    }
}

static bool is_same_text(struct span a, struct span b)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    json_append_text(first, a);
    json_append_text(second, b);
    return g_string_equal(first, second);
}

/* The spelling of numbers and the order of members do count, as they reach subscribers. */
static bool is_same_json(struct span a, struct span b)
{
    if (a.size == b.size && memcmp(a.data, b.data, a.size) == 0)
        return true;
    if (a.size == 0 || b.size == 0 || a.data[0] != b.data[0] || !strchr("\"[{", a.data[0]))
        return false;
    if (a.data[0] == '"')
        return is_same_text(a, b);
    struct span left = {0}, right = {0};
    for (bool more = true; more;) {
        more = json_next_item(a, &left);
        json_next_item(b, &right);
        if (!is_same_json(left, right))
            return false;
    }
    return true;
}

bool picture_agrees(const struct section *section, const char *field, const json_t *a,
                    const json_t *b)
{
    return json_equal(a, b) ||
           (json_is_string(a) && json_is_string(b) && section_is_verbatim(section, field) &&
            is_same_json(span_of_text(json_string_value(a)), span_of_text(json_string_value(b))));
}

void picture_append(GString *out, const json_t *value, bool verbatim)
{
    if (verbatim && json_is_string(value)) {
        json_append_compact(out, span_of_text(json_string_value(value)));
        return;
    }
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    g_string_append(out, text ? text : "null");
    free(text);
}

/* A copy without the members that are null, or as in `blank`. */
static json_t *without_defaults(const json_t *object, const json_t *blank)
{
    json_t *rest = json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value)
        if (!json_is_null(value) && !json_equal(value, json_object_get(blank, key)))
            json_object_set(rest, key, value);
    return rest;
}

void picture_emit(GString *out, const struct section *section, const json_t *picture,
                  const json_t *blank)
{
    json_auto_t *entry = json_pack("{sO}", section->key, json_object_get(picture, section->key));
    json_object_update_new(entry, without_defaults(picture, blank));
    emit_open(out, NULL, '{');
    const char *key;
    json_t *value;
    json_object_foreach(entry, key, value) {
        json_auto_t *shortened = json_is_object(value) && !g_strv_contains(section->typed, key)
                                     ? without_defaults(value, json_object_get(blank, key))
                                     : json_incref(value);
        emit_raw(out, key, "", 0);
        picture_append(out, shortened, section_is_verbatim(section, key));
    }
    emit_close(out, '}');
}
