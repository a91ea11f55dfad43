#include "core/field_kinds.h"

#include "core/emit.h"
#include "core/units.h"

#include <stdlib.h>
#include <string.h>

enum { PROSE_BYTES = 16 * KIB, LIST_BYTES = 8 * KIB, JSON_BYTES = 64 * KIB };

static void text_clear(void *slot)
{
    g_free(g_steal_pointer((char **)slot));
}

static bool keep(void *slot, const char *text, size_t max, const char *name,
                 struct problem *problem)
{
    if (strlen(text) > max)
        return problem_set(problem, 422, name, "%s is longer than %zu bytes.", name, max);
    text_clear(slot);
    *(char **)slot = g_strdup(text);
    return true;
}

static bool keep_json(void *slot, const json_t *value, size_t max, const char *name,
                      struct problem *problem)
{
    /* With more digits, 0.1 would come back as 0.10000000000000001. */
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    bool kept = keep(slot, text, max, name, problem);
    free(text);
    return kept;
}

static bool prose_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    return json_is_string(value) ? keep(slot, json_string_value(value), PROSE_BYTES, name, problem)
                                 : problem_set(problem, 422, name, "%s must be a string.", name);
}

static bool value_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    return keep_json(slot, value, JSON_BYTES, name, problem);
}

static bool object_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    return json_is_object(value) ? value_parse(slot, value, name, problem)
                                 : problem_set(problem, 422, name, "%s must be an object.", name);
}

static bool list_parse(void *slot, const json_t *array, const char *name, struct problem *problem)
{
    bool valid = json_is_array(array);
    for (size_t i = 0; i < json_array_size(array); i++)
        valid &= json_is_string(json_array_get(array, i));
    return valid ? keep_json(slot, array, LIST_BYTES, name, problem)
                 : problem_set(problem, 422, name, "%s must be an array of strings.", name);
}

static void prose_emit(GString *out, const char *name, const void *slot,
                       enum audience audience G_GNUC_UNUSED)
{
    emit_text(out, name, *(char *const *)slot);
}

static void value_emit(GString *out, const char *name, const void *slot,
                       enum audience audience G_GNUC_UNUSED)
{
    const char *text = *(char *const *)slot ? *(char *const *)slot : "null";
    emit_raw(out, name, text, strlen(text));
}

const struct field_custom prose_field = {prose_parse, prose_emit, text_clear, .shape = "string?"};
const struct field_custom json_value_field = {value_parse, value_emit, text_clear, .shape = "any"};
const struct field_custom json_object_field = {object_parse, value_emit, text_clear,
                                               .shape = "object?"};
const struct field_custom string_list_field = {list_parse, value_emit, text_clear,
                                               .shape = "string[]?"};
