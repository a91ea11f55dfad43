#include "core/emit.h"

#include "core/clock.h"
#include "core/id.h"
#include "core/units.h"

#include <jansson.h>
#include <string.h>

static void begin_value(GString *out, const char *name)
{
    int last = out->len ? out->str[out->len - 1] : '[';
    if (last != '[' && last != '{')
        g_string_append_c(out, ',');
    if (!name)
        return;
    g_string_append_c(out, '"');
    g_string_append(out, name);
    g_string_append_c(out, '"');
    g_string_append_c(out, ':');
}

void emit_open(GString *out, const char *name, char bracket)
{
    begin_value(out, name);
    g_string_append_c(out, bracket);
}

void emit_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void emit_raw(GString *out, const char *name, const char *json, size_t size)
{
    begin_value(out, name);
    g_string_append_len(out, json, (gssize)size);
}

/* For text that we made, and that needs no escaping. */
static void emit_plain(GString *out, const char *name, const char *text)
{
    emit_open(out, name, '"');
    g_string_append(out, text);
    emit_close(out, '"');
}

static int append_chunk(const char *chunk, size_t size, void *out)
{
    g_string_append_len(out, chunk, (gssize)size);
    return 0;
}

void emit_bytes(GString *out, const char *name, const char *bytes, size_t size)
{
    if (!bytes) {
        emit_null(out, name);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)size);
    json_auto_t *string = json_string_nocheck(valid);
    begin_value(out, name);
    json_dump_callback(string, append_chunk, out, JSON_ENCODE_ANY);
}

void emit_text(GString *out, const char *name, const char *text)
{
    emit_bytes(out, name, text, text ? strlen(text) : 0);
}

void emit_null(GString *out, const char *name)
{
    emit_raw(out, name, "null", 4);
}

void emit_bool(GString *out, const char *name, bool value)
{
    begin_value(out, name);
    g_string_append(out, value ? "true" : "false");
}

void emit_integer(GString *out, const char *name, int64_t value)
{
    char text[INTEGER_TEXT_SIZE];
    begin_value(out, name);
    g_string_append(out, integer_format(value, text));
}

void emit_nonzero(GString *out, const char *name, int64_t value)
{
    if (value)
        emit_integer(out, name, value);
    else
        emit_null(out, name);
}

void emit_time(GString *out, const char *name, int64_t time_ms)
{
    char text[TIME_TEXT_SIZE];
    if (time_ms)
        emit_plain(out, name, time_format(time_ms, text));
    else
        emit_null(out, name);
}

void emit_id(GString *out, const char *name, const char *prefix, int64_t id)
{
    char text[ID_TEXT_SIZE];
    if (id)
        emit_plain(out, name, id_format(prefix, id, text));
    else
        emit_null(out, name);
}

void emit_list_open(GString *out)
{
    emit_open(out, NULL, '{');
    emit_open(out, "data", '[');
}

void emit_list_close(GString *out, const char *next)
{
    emit_close(out, ']');
    emit_text(out, "next", next);
    emit_close(out, '}');
}
