#include "core/metadata.h"

#include "core/emit.h"

#include <string.h>

enum { METADATA_BYTES_MAX = 4096 };

static void metadata_clear(void *slot)
{
    g_free(g_steal_pointer((char **)slot));
}

static bool metadata_parse(void *slot, const json_t *object, const char *name,
                           struct problem *problem)
{
    if (!json_is_object(object))
        return problem_set(problem, 422, name, "%s must be an object of strings.", name);
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        if (!json_is_string(value))
            return problem_set(problem, 422, name, "%s.%.64s must be a string.", name, key);
    }
    char text[METADATA_BYTES_MAX];
    size_t size = json_dumpb(object, text, sizeof text, JSON_COMPACT);
    if (size > sizeof text)
        return problem_set(problem, 422, name, "%s may take at most %d bytes as JSON.", name,
                           METADATA_BYTES_MAX);
    metadata_clear(slot);
    *(char **)slot = json_object_size(object) ? g_strndup(text, size) : NULL;
    return true;
}

static void metadata_emit(GString *out, const char *name, const void *slot,
                          enum audience audience G_GNUC_UNUSED)
{
    const char *text = *(char *const *)slot ? *(char *const *)slot : "{}";
    emit_raw(out, name, text, strlen(text));
}

const struct field_custom metadata_field = {metadata_parse, metadata_emit, metadata_clear,
                                            .shape = "string{}"};
