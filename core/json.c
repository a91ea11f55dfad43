#include "core/json.h"

#include <sqlite3.h>
#include <string.h>

/* SQLite validates about fifteen times as fast as jansson, and takes numbers of any size. */
static _Thread_local sqlite3 *checker;
static _Thread_local sqlite3_stmt *check;

bool json_is_valid(struct span text)
{
    /* This also refuses a NUL byte, where SQLite would stop reading. */
    if (text.size == 0 || !g_utf8_validate_len(text.data, text.size, NULL))
        return false;
    if (!check && (sqlite3_open(":memory:", &checker) != SQLITE_OK ||
                   sqlite3_prepare_v2(checker, "SELECT json_valid(?)", -1, &check, NULL)))
        g_error("SQLite's JSON functions are missing");

    sqlite3_bind_text(check, 1, text.data, (int)text.size, SQLITE_STATIC);
    bool valid = sqlite3_step(check) == SQLITE_ROW && sqlite3_column_int(check, 0);
    sqlite3_reset(check);
    return valid;
}

void json_thread_end(void)
{
    sqlite3_finalize(g_steal_pointer(&check));
    sqlite3_close(g_steal_pointer(&checker));
}

static const char *string_end(const char *quote, const char *end)
{
    for (;;) {
        quote = memchr(quote + 1, '"', (size_t)(end - quote - 1));
        size_t backslashes = 0;
        while (*(quote - 1 - backslashes) == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return quote;
    }
}

/* The next name or value inside a valid container. No library at hand reports these offsets. */
static bool next_item(struct span container, struct span *item)
{
    const char *end = container.data + container.size - 1;
    const char *at = item->data ? item->data + item->size : container.data + 1;
    while (at < end && (g_ascii_isspace(*at) || *at == ',' || *at == ':'))
        at++;

    const char *start = at;
    for (int depth = 0; at < end && (depth > 0 || (*at != ',' && *at != ':')); at++) {
        if (*at == '"')
            at = string_end(at, end);
        else
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
    *item = span_trim((struct span){start, (size_t)(at - start)});
    return item->size > 0;
}

bool json_next_element(struct span array, struct span *item)
{
    return next_item(span_trim(array), item);
}

struct span json_member(struct span object, const char *name)
{
    object = span_trim(object);
    size_t length = strlen(name);
    struct span item = {0};
    while (object.data[0] == '{' && next_item(object, &item)) {
        bool wanted = item.size == length + 2 && memcmp(item.data + 1, name, length) == 0;
        next_item(object, &item);
        if (wanted)
            return item;
    }
    return (struct span){0};
}

static json_t *parse_object(struct span text, struct problem *problem)
{
    json_error_t error;
    json_t *document =
        json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (json_is_object(document))
        return document;

    if (document)
        problem_set(problem, 400, NULL, "The document must be a JSON object, in braces.");
    else
        problem_set(problem, 400, NULL, "The JSON is malformed at line %d, column %d: %s.",
                    error.line, error.column, error.text);
    json_decref(document);
    return NULL;
}

json_t *json_parse_document(struct span text, const char *verbatim, struct span *value,
                            struct problem *problem)
{
    text = span_trim(text);
    if (text.size == 0)
        text = (struct span){"{}", 2};
    if (!verbatim)
        return parse_object(text, problem);

    *value = json_is_valid(text) ? json_member(text, verbatim) : (struct span){0};
    if (!value->data)
        return parse_object(text, problem);

    const char *after = value->data + value->size;
    g_autoptr(GString) rest = g_string_new_len(text.data, value->data - text.data);
    g_string_append_c(rest, '0');
    g_string_append_len(rest, after, text.data + text.size - after);
    json_t *document = parse_object((struct span){rest->str, rest->len}, problem);
    json_object_del(document, verbatim);
    return document;
}
