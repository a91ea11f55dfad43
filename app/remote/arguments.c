#include "app/remote/arguments.h"

#include "app/remote/values.h"
#include "core/clock.h"
#include "core/emit.h"
#include "core/id.h"
#include "core/text.h"
#include "core/units.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The largest body that a gateway can be set to take. */
#define INPUT_BYTES_MAX (32 * MIB)

GBytes *argument_read_file(const char *path, struct problem *problem)
{
    bool piped = strcmp(path, "-") == 0;
    FILE *file = piped ? stdin : fopen(path, "rbe");
    g_autoptr(GString) contents = g_string_new(NULL);
    char block[64 * KIB];
    for (size_t size;
         file && contents->len <= INPUT_BYTES_MAX && (size = fread(block, 1, sizeof block, file));)
        g_string_append_len(contents, block, (gssize)size);
    const char *cause = !file || ferror(file)             ? g_strerror(errno)
                        : contents->len > INPUT_BYTES_MAX ? "It is larger than 32MiB"
                                                          : NULL;
    if (file && !piped)
        fclose(file);
    if (!cause)
        return g_string_free_to_bytes(g_steal_pointer(&contents));
    problem_set(problem, 500, NULL, "Cannot read %s: %s.", piped ? "standard input" : path, cause);
    return NULL;
}

GBytes *argument_read(const char *argument, struct problem *problem)
{
    if (*argument == '@' || strcmp(argument, "-") == 0)
        return argument_read_file(argument + (*argument == '@'), problem);
    return g_string_free_to_bytes(g_string_new(argument));
}

char *argument_id(const char *operand, const char *prefix, struct problem *problem)
{
    g_autofree char *text = g_strstrip(g_ascii_strdown(operand, -1));
    if (id_parse(prefix, text))
        return g_steal_pointer(&text);
    problem_set(problem, 422, NULL, "\"%.64s\" is not an id that starts with %s.", operand, prefix);
    return NULL;
}

static bool moment_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    g_autofree char *text = g_strstrip(g_strdup(json_string_value(value)));
    int64_t ago_ms = 0, now_ms = clock_wall_ms();
    if (!duration_parse(text, &ago_ms))
        return time_parse(text, slot) ||
               problem_set(problem, 422, name,
                           "%s must be a time with an offset, like 2030-01-31T09:00:00Z, or how "
                           "long ago, like 2h.",
                           name);
    *(int64_t *)slot = MAX(now_ms - ago_ms, 1);
    return true;
}

static void moment_emit(GString *out, const char *name, const void *slot,
                        enum audience audience G_GNUC_UNUSED)
{
    emit_time(out, name, *(const int64_t *)slot);
}

static void moment_clear(void *slot)
{
    *(int64_t *)slot = 0;
}

const struct field_custom moment_flag = {
    .parse = moment_parse, .emit = moment_emit, .clear = moment_clear};

static bool text_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    struct problem cause;
    g_autoptr(GBytes) bytes = argument_read(json_string_value(value), &cause);
    if (!bytes)
        return problem_set(problem, 422, name, "%s: %s", name, cause.detail);
    struct span text = span_trim(span_of_bytes(bytes));
    if (!text.size || !text_is_valid(text))
        return problem_set(problem, 422, name, "%s is %s.", name,
                           text.size ? "not UTF-8" : "empty");
    *(char **)slot = g_strndup(text.data, text.size);
    return true;
}

static void text_emit(GString *out, const char *name, const void *slot,
                      enum audience audience G_GNUC_UNUSED)
{
    emit_text(out, name, *(char *const *)slot);
}

static void text_clear(void *slot)
{
    g_clear_pointer((char **)slot, g_free);
}

const struct field_custom text_flag = {.parse = text_parse, .emit = text_emit, .clear = text_clear};

static bool object_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    if (!text_parse(slot, value, name, problem))
        return false;
    const char *text = *(char **)slot;
    return (*text == '{' && json_is_valid(span_of_text(text))) ||
           problem_set(problem, 422, name,
                       "%s must be a JSON object, such as '{\"name\": \"value\"}', or @FILE.",
                       name);
}

static void object_emit(GString *out, const char *name, const void *slot,
                        enum audience audience G_GNUC_UNUSED)
{
    const char *text = *(char *const *)slot;
    if (text)
        emit_raw(out, name, text, strlen(text));
}

const struct field_custom json_flag = {
    .parse = object_parse, .emit = object_emit, .clear = text_clear};

static bool header_parse(void *slot, const json_t *value, const char *name, struct problem *problem)
{
    GString **members = slot;
    g_auto(GStrv) parts = g_strsplit(json_string_value(value), ":", 2);
    if (g_strv_length(parts) != 2 || !g_utf8_validate(json_string_value(value), -1, NULL))
        return problem_set(problem, 422, name, "%s must be like 'X-Api-Key: k-123'.", name);
    *members = *members ? g_string_append_c(*members, ',') : g_string_new(NULL);
    json_append_string(*members, span_trim(span_of_text(parts[0])));
    json_append_string(g_string_append_c(*members, ':'), span_trim(span_of_text(parts[1])));
    return true;
}

static void headers_emit(GString *out, const char *name G_GNUC_UNUSED, const void *slot,
                         enum audience audience G_GNUC_UNUSED)
{
    const GString *members = *(GString *const *)slot;
    if (!members)
        return;
    emit_open(out, "headers", '{');
    emit_close(g_string_append(out, members->str), '}');
}

static void headers_clear(void *slot)
{
    GString *members = g_steal_pointer((GString **)slot);
    if (members)
        g_string_free(members, TRUE);
}

const struct field_custom headers_flag = {
    .parse = header_parse, .emit = headers_emit, .clear = headers_clear};

void flags_emit(const struct field *fields, const void *flags, GString *out)
{
    for (; fields->name; fields++) {
        g_autofree char *name = g_strdelimit(g_strdup(fields->name), "-", '_');
        struct field renamed[] = {*fields, {0}};
        renamed->name = name;
        size_t start = out->len;
        fields_emit(renamed, flags, FOR_USER, out);
        if (g_str_has_suffix(out->str + start, ":null"))
            g_string_truncate(out, start);
    }
}

char *flags_document(const struct field *fields, const void *flags)
{
    GString *object = g_string_new("{");
    flags_emit(fields, flags, object);
    return g_string_free(g_string_append_c(object, '}'), FALSE);
}

void query_append(GString *path, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    g_string_append_printf(path, "%c%s=", strchr(path->str, '?') ? '&' : '?', name);
    g_string_append_uri_escaped(path, value, NULL, FALSE);
}

void flags_append_query(const struct field *fields, const void *flags, GString *path)
{
    g_autofree char *document = flags_document(fields, flags);
    struct span members = span_of_text(document);
    for (struct span item = {0}; json_next_item(members, &item);) {
        g_autofree char *name = value_text(item, "");
        json_next_item(members, &item);
        g_autofree char *value = value_text(item, "");
        query_append(path, name, value);
    }
}

void types_emit(GString *out, const char *patterns)
{
    g_auto(GStrv) each = g_strsplit(patterns, ",", 0);
    emit_open(out, "types", '[');
    for (char **pattern = each; *pattern; pattern++)
        emit_text(out, NULL, *pattern);
    emit_close(out, ']');
}
