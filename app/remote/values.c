#include "app/remote/values.h"

#include "core/json_compact.h"

static bool starts_with(struct span value, char character)
{
    return value.size && value.data[0] == character;
}

struct span value_at(struct span json, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, ".", 0);
    for (char **name = names; *name; name++)
        json = starts_with(json, '{') ? json_member(json, *name) : (struct span){0};
    return starts_with(json, 'n') ? (struct span){0} : json;
}

void value_append(GString *out, struct span value)
{
    if (starts_with(value, '"')) {
        json_append_text(out, value);
    } else if (starts_with(value, '[') && value.data[1] == '"') {
        const char *separator = "";
        for (struct span item = {0}; json_next_element(value, &item); separator = ",")
            (starts_with(item, '"') ? json_append_text
                                    : json_append_compact)(g_string_append(out, separator), item);
    } else if (value.data) {
        json_append_compact(out, value);
    }
}

char *value_text(struct span json, const char *path)
{
    GString *text = g_string_new(NULL);
    value_append(text, value_at(json, path));
    return g_string_free(text, FALSE);
}

int64_t value_integer(struct span json, const char *path)
{
    g_autofree char *text = value_text(json, path);
    return g_ascii_strtoll(text, NULL, 10);
}

bool value_next(struct span array, struct span *item)
{
    return starts_with(array, '[') && json_next_element(array, item);
}
