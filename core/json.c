#include "core/json.h"

#include "core/text.h"

#include <sqlite3.h>
#include <string.h>

enum { VALUES_MAX = 65536 };

/* SQLite validates about fifteen times as fast as jansson, and takes numbers of any size. */
static _Thread_local sqlite3 *checker;
static _Thread_local sqlite3_stmt *check;

bool json_is_valid(struct span text)
{
    /* This also refuses a NUL byte, where SQLite would stop reading. */
    if (text.size == 0 || !text_is_valid(text))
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

static const char *container_end(const char *at, const char *end)
{
    for (int depth = 1; depth > 0;) {
        if (*++at == '"')
            at = string_end(at, end);
        else
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
    return at;
}

/* Outside strings, valid JSON has nothing else below a space but white space. */
static bool is_separator(char byte)
{
    return (guchar)byte <= ' ' || byte == ',' || byte == ':';
}

/* No library at hand reports these offsets. */
bool json_next_item(struct span container, struct span *item)
{
    const char *end = container.data + container.size - 1;
    const char *at = item->data ? item->data + item->size : container.data + 1;
    while (at < end && is_separator(*at))
        at++;

    const char *start = at;
    if (*at == '"')
        at = string_end(at, end) + 1;
    else if (*at == '{' || *at == '[')
        at = container_end(at, end) + 1;
    else
        while (at < end && !is_separator(*at))
            at++;
    *item = (struct span){start, (size_t)(at - start)};
    return item->size > 0;
}

bool json_next_element(struct span array, struct span *item)
{
    return json_next_item(span_trim(array), item);
}

static gunichar read_unit(const char *digits)
{
    gunichar unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit * 16 + (gunichar)g_ascii_xdigit_value(digits[i]);
    return unit;
}

/* Reads the escape that `*at` points to, and steps past it. */
static gunichar read_escape(const char **at)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    const char *escape = *at;
    if (escape[1] != 'u') {
        const char *letter = strchr(letters, escape[1]);
        *at += 2;
        return (guchar)(letter ? meanings[letter - letters] : escape[1]);
    }
    gunichar high = read_unit(escape + 2);
    *at += 6;
    if (high < 0xd800 || high > 0xdfff)
        return high;
    gunichar low = escape[6] == '\\' && escape[7] == 'u' ? read_unit(escape + 8) : 0;
    if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0xfffd;
    *at += 6;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* jansson would refuse half a pair, which JavaScript writes when it cuts a string in an emoji. */
void json_append_text(GString *out, struct span string)
{
    const char *at = string.data + 1, *end = string.data + string.size - 1;
    for (const char *escape; (escape = memchr(at, '\\', (size_t)(end - at)));) {
        g_string_append_len(out, at, escape - at);
        at = escape;
        g_string_append_unichar(out, read_escape(&at));
    }
    g_string_append_len(out, at, end - at);
}

static int append_chunk(const char *chunk, size_t size, void *out)
{
    g_string_append_len(out, chunk, (gssize)size);
    return 0;
}

void json_append_string(GString *out, struct span text)
{
    json_auto_t *string = json_stringn_nocheck(text.size ? text.data : "", text.size);
    json_dump_callback(string, append_chunk, out, JSON_ENCODE_ANY);
}

static bool string_is(struct span string, const char *text)
{
    size_t size = strlen(text);
    if (!memchr(string.data, '\\', string.size))
        return string.size == size + 2 && memcmp(string.data + 1, text, size) == 0;
    g_autoptr(GString) decoded = g_string_new(NULL);
    json_append_text(decoded, string);
    return decoded->len == size && memcmp(decoded->str, text, size) == 0;
}

struct span json_member(struct span object, const char *name)
{
    object = span_trim(object);
    struct span item = {0};
    while (object.data[0] == '{' && json_next_item(object, &item)) {
        bool wanted = string_is(item, name);
        json_next_item(object, &item);
        if (wanted)
            return item;
    }
    return (struct span){0};
}

static json_t *refuse_nesting(struct problem *problem)
{
    problem_set(problem, 400, NULL, "The JSON is nested too deeply; up to 1000 levels are safe.");
    return NULL;
}

/* A tree takes up to 200 bytes for a value that is written in three. The text need not be valid. */
static bool has_too_many_values(struct span text)
{
    size_t values = 0;
    bool quoted = false;
    for (size_t i = 0; text.size > VALUES_MAX && i < text.size && values < VALUES_MAX; i++) {
        char byte = text.data[i];
        values += !quoted && (byte == ',' || byte == '[' || byte == '{');
        quoted ^= byte == '"';
        i += byte == '\\';
    }
    return values >= VALUES_MAX;
}

static void refuse_malformed(struct span text, const json_error_t *error, struct problem *problem)
{
    char line[32] = "";
    if (memchr(text.data, '\n', text.size))
        g_snprintf(line, sizeof line, "line %d, ", error->line);
    bool nul = json_error_code(error) == json_error_null_character;
    problem_set(problem, 400, NULL, "The JSON is malformed at %scolumn %d: %s.", line,
                error->column, nul ? "\\u0000 is not allowed here" : error->text);
}

static json_t *parse_object(struct span text, struct problem *problem)
{
    if (has_too_many_values(text)) {
        problem_set(problem, 400, NULL,
                    "The JSON is malformed, is nested more than 1000 deep, or has more than %d "
                    "values outside its payload.",
                    VALUES_MAX);
        return NULL;
    }
    json_error_t error;
    json_t *document =
        json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &error);
    if (json_is_object(document))
        return document;

    if (document)
        problem_set(problem, 400, NULL, "The document must be a JSON object, in braces.");
    else if (json_error_code(&error) == json_error_stack_overflow)
        refuse_nesting(problem);
    else
        refuse_malformed(text, &error, problem);
    json_decref(document);
    return NULL;
}

/* For what json_is_valid refuses. jansson can say why, unless it is only the depth. */
static json_t *refuse_invalid(struct span text, struct problem *problem)
{
    json_auto_t *document = parse_object(text, problem);
    return document ? refuse_nesting(problem) : NULL;
}

/* Leading space stays, so that an error's line and column are those of the user's file. */
static struct span document_text(struct span written)
{
    struct span text = span_trim(written);
    if (text.size == 0)
        return (struct span){"{}", 2};
    while (text.data > written.data && g_ascii_isspace(text.data[-1]))
        text = (struct span){text.data - 1, text.size + 1};
    return text;
}

/* Appends the text from `*copied` up to `value`, and then a 0 that takes as many lines. */
static void cut_out(GString *rest, const char **copied, struct span value)
{
    g_string_append_len(rest, *copied, value.data - *copied);
    g_string_append_c(rest, '0');
    *copied = value.data + value.size;
    for (const char *at = value.data; (at = memchr(at, '\n', (size_t)(*copied - at))); at++)
        g_string_append_c(rest, '\n');
}

static json_t *parse_rest(GString *rest, const char *copied, struct span text,
                          struct problem *problem)
{
    g_string_append_len(rest, copied, text.data + text.size - copied);
    return parse_object((struct span){rest->str, rest->len}, problem);
}

json_t *json_parse_document(struct span text, const char *verbatim, struct span *value,
                            struct problem *problem)
{
    text = document_text(text);
    if (!verbatim)
        return parse_object(text, problem);

    *value = (struct span){0};
    if (!json_is_valid(text))
        return refuse_invalid(text, problem);
    *value = json_member(text, verbatim);
    if (!value->data)
        return parse_object(text, problem);

    const char *copied = text.data;
    g_autoptr(GString) rest = g_string_new(NULL);
    cut_out(rest, &copied, *value);
    json_t *document = parse_rest(rest, copied, text, problem);
    json_object_del(document, verbatim);
    return document;
}

static bool is_listed(const char *const *names, const char *name)
{
    while (*names && g_ascii_strcasecmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

json_t *json_parse_quoting(struct span text, const char *const *names, struct problem *problem)
{
    text = document_text(text);
    struct span object = span_trim(text);
    if (!json_is_valid(object))
        return refuse_invalid(text, problem);
    if (object.data[0] != '{')
        return parse_object(text, problem);

    json_auto_t *quoted = json_object();
    g_autoptr(GString) rest = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    const char *copied = text.data;
    for (struct span item = {0}; json_next_item(object, &item);) {
        json_append_text(g_string_truncate(name, 0), item);
        json_next_item(object, &item);
        if (item.data[0] == 'n' || !is_listed(names, name->str))
            continue;
        json_object_set_new(quoted, name->str, json_stringn_nocheck(item.data, item.size));
        cut_out(rest, &copied, item);
    }
    json_t *document = parse_rest(rest, copied, text, problem);
    json_object_update(document, quoted);
    return document;
}
