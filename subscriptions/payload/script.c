#include "subscriptions/payload/script.h"

#include "core/emit.h"
#include "core/text.h"

#include <string.h>

enum { NAME_SHOWN_MAX = 60, PLACE_SHOWN_MAX = 160 };

static size_t character_bytes(gunichar character)
{
    return (size_t)g_unichar_to_utf8(character, NULL);
}

bool script_load(struct script *script, const json_t *value, const char *name, size_t bytes_max,
                 struct problem *problem)
{
    /* It is left unquoted only in a document too deep to be validated. */
    if (!json_is_string(value))
        return script_refuse(problem, name, "is nested too deeply");
    if (json_string_length(value) > bytes_max)
        return script_refuse(problem, name, "is longer than %zu KiB", bytes_max / 1024);

    json_error_t error;
    size_t flags =
        JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_auto_t *checked = json_loads(json_string_value(value), flags, &error);
    if (!checked)
        return script_refuse(problem, name, "is malformed at its line %d, column %d: %s",
                             error.line, error.column, error.text);
    script->source = g_strdup(json_string_value(value));
    script->root = json_tree_root(&script->tree, span_trim(span_of_text(script->source)));
    return true;
}

void script_clear(struct script *script)
{
    json_tree_clear(&script->tree);
    g_free(script->source);
}

void script_emit(GString *out, const char *name, const struct script *script,
                 enum audience audience)
{
    if (!script)
        emit_null(out, name);
    else if (audience == FOR_STORE)
        emit_text(out, name, script->source);
    else
        emit_raw(out, name, script->source, strlen(script->source));
}

const char *script_place(struct script *script, const char *parent_place,
                         const struct json_node *parent, size_t index)
{
    GString *place = g_string_new(parent_place);
    if (json_node_kind(parent) == KIND_ARRAY) {
        g_string_append_printf(place, "[%zu]", index);
    } else {
        struct span name = parent->items[index].name;
        size_t start = g_string_append_c(place, '.')->len;
        g_string_append_len(place, name.data, (gssize)name.size);
        text_shorten(place, start, NAME_SHOWN_MAX, character_bytes);
    }
    text_shorten(place, 0, PLACE_SHOWN_MAX, character_bytes);
    return json_tree_keep(&script->tree, g_string_free(place, FALSE));
}

bool script_refuse(struct problem *problem, const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return problem_set(problem, 422, place, "%s %s.", place, complaint);
}
