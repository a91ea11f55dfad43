#include "core/emit.h"

#include "core/clock.h"
#include "core/id.h"
#include "core/json.h"
#include "core/units.h"

#include <string.h>

/* Lengthens the string, and returns where the new bytes go. */
static char *extend(GString *out, size_t size)
{
    size_t start = out->len;
    if (start + size >= out->allocated_len)
        g_string_set_size(out, start + size);
    out->len = start + size;
    out->str[out->len] = '\0';
    return out->str + start;
}

/* Writes what comes before a value, and returns where its `size` bytes go. */
static char *begin_value(GString *out, const char *name, size_t size)
{
    int last = out->len ? out->str[out->len - 1] : '[';
    bool comma = last != '[' && last != '{';
    size_t name_size = name ? strlen(name) : 0;
    char *at = extend(out, comma + (name ? name_size + 3 : 0) + size);
    if (comma)
        *at++ = ',';
    if (name) {
        *at++ = '"';
        at = mempcpy(at, name, name_size);
        *at++ = '"';
        *at++ = ':';
    }
    return at;
}

void emit_open(GString *out, const char *name, char bracket)
{
    *begin_value(out, name, 1) = bracket;
}

void emit_close(GString *out, char bracket)
{
    g_string_append_c(out, bracket);
}

void emit_raw(GString *out, const char *name, const char *json, size_t size)
{
    memcpy(begin_value(out, name, size), json, size);
}

static void emit_quoted(GString *out, const char *name, const char *text, size_t size)
{
    char *at = begin_value(out, name, size + 2);
    at[0] = at[size + 1] = '"';
    memcpy(at + 1, text, size);
}

/* For text that we made, and that needs no escaping. */
static void emit_plain(GString *out, const char *name, const char *text)
{
    emit_quoted(out, name, text, strlen(text));
}

static bool needs_escaping(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] < ' ' || bytes[i] > '~' || bytes[i] == '"' || bytes[i] == '\\')
            return true;
    return false;
}

void emit_bytes(GString *out, const char *name, const char *bytes, size_t size)
{
    if (!bytes) {
        emit_null(out, name);
        return;
    }
    /* Most strings are names and states, for which jansson's four allocations are a waste. */
    if (!needs_escaping(bytes, size)) {
        emit_quoted(out, name, bytes, size);
        return;
    }
    g_autofree char *valid = g_utf8_make_valid(bytes, (gssize)size);

    begin_value(out, name, 0);
    json_append_string(out, span_of_text(valid));
}

void emit_text(GString *out, const char *name, const char *text)
{
    emit_bytes(out, name, text, text ? strlen(text) : 0);
}

void emit_texts(GString *out, const char *name, char *const *texts)
{
    if (!texts) {
        emit_null(out, name);
        return;
    }
    emit_open(out, name, '[');
    for (; *texts; texts++)
        emit_text(out, NULL, *texts);
    emit_close(out, ']');
}

void emit_null(GString *out, const char *name)
{
    emit_raw(out, name, "null", 4);
}

void emit_bool(GString *out, const char *name, bool value)
{
    emit_raw(out, name, value ? "true" : "false", value ? 4 : 5);
}

void emit_integer(GString *out, const char *name, int64_t value)
{
    char text[INTEGER_TEXT_SIZE];
    emit_raw(out, name, text, strlen(integer_format(value, text)));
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
