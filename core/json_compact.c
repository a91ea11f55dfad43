#include "core/json_compact.h"

#include <stdbool.h>

void json_append_compact(GString *out, struct span json)
{
    size_t start = out->len;
    char *to = g_string_set_size(out, start + json.size)->str + start;
    bool quoted = false;
    for (const char *at = json.data, *end = at + json.size; at < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (*at == '\\')
            *to++ = *at++;
        else if (!quoted && (guchar)*at <= ' ')
            continue;
        *to++ = *at;
    }
    g_string_truncate(out, (size_t)(to - out->str));
}
