#include "subscriptions/headers.h"

#include "core/emit.h"
#include "subscriptions/target.h"

#include <string.h>

enum { HEADERS_MAX = 32, HEADERS_BYTES_MAX = 8192 };

const char *headers_find(char *const *lines, const char *name)
{
    size_t length = strlen(name);
    for (; lines && *lines; lines++)
        if (g_ascii_strncasecmp(*lines, name, length) == 0 && (*lines)[length] == ':')
            return *lines;
    return NULL;
}

static const char *value_of(const char *line)
{
    return strchr(line, ':') + 2;
}

const char *header_name_check(const char *name)
{
    static const char *const reserved[] = {
        "connection",
        "content-length",
        "expect",
        "host",
        "keep-alive",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
        "proxy-connection",
        "proxy-authorization",
        NULL,
    };
    if (!*name || name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~")])
        return "is not a valid header name";
    g_autofree char *lower = g_ascii_strdown(name, -1);
    if (g_strv_contains(reserved, lower) || g_str_has_prefix(lower, "webhook-") ||
        g_str_has_prefix(lower, "postern-"))
        return "is set by Postern; leave it out";
    return NULL;
}

/* Appends the line for one header, or says what is wrong with it. */
static const char *add_line(GPtrArray *lines, const char *name, const json_t *value,
                            char *const *previous)
{
    const char *complaint = header_name_check(name);
    if (complaint)
        return complaint;
    if (headers_find((char **)lines->pdata, name))
        return "is given twice";
    if (!json_is_string(value))
        return "must have a string as its value";

    g_autofree char *copy = g_strdup(json_string_value(value));
    const char *text = g_strstrip(copy);
    for (const char *at = text; *at; at++)
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return "has a line break or another control character in its value";
    if (!*text)
        return "has an empty value";
    if (strcmp(text, MASK) == 0) {
        const char *kept = headers_find(previous, name);
        if (!kept)
            return "has the mask *** as its value, and no earlier value to keep";
        text = value_of(kept);
    }
    g_ptr_array_add(lines, g_strconcat(name, ": ", text, NULL));
    return NULL;
}

static void headers_clear(void *slot)
{
    g_strfreev(g_steal_pointer((char ***)slot));
}

static bool headers_parse(void *slot, const json_t *object, const char *name,
                          struct problem *problem)
{
    if (!json_is_object(object) || json_object_size(object) > HEADERS_MAX)
        return problem_set(problem, 422, name, "%s must be an object of up to %d names and values.",
                           name, HEADERS_MAX);

    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    size_t bytes = 0;
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        g_autofree char *header = g_strstrip(g_strdup(key));
        if (json_is_null(value))
            continue;
        const char *complaint = add_line(lines, header, value, *(char ***)slot);
        if (complaint)
            return problem_set(problem, 422, name, "The header \"%.64s\" %s.", header, complaint);
        bytes += strlen(g_ptr_array_index(lines, lines->len - 1));
    }
    if (bytes > HEADERS_BYTES_MAX)
        return problem_set(problem, 422, name, "%s may total at most %d bytes.", name,
                           HEADERS_BYTES_MAX);
    headers_clear(slot);
    if (lines->len)
        *(char ***)slot = (char **)g_ptr_array_free(g_steal_pointer(&lines), FALSE);
    return true;
}

static void headers_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    emit_open(out, name, '{');
    for (char *const *line = *(char **const *)slot; line && *line; line++) {
        /* A valid name has nothing that JSON would escape. */
        g_autofree char *header = g_strndup(*line, strcspn(*line, ":"));
        emit_text(out, header, audience == FOR_STORE ? value_of(*line) : MASK);
    }
    emit_close(out, '}');
}

const struct field_custom headers_field = {headers_parse, headers_emit, headers_clear,
                                           .shape = "string{}?"};
