/* Reading a placeholder: {{ term | default: term | json | truncate: 100 }}. */
#include "core/json.h"
#include "subscriptions/template/term.h"

#include <string.h>

enum { LENGTH_MAX = 1000000 };

/* Each reader steps `*at` past what it has read, or returns a complaint. */

static void skip_space(const char **at)
{
    while (g_ascii_isspace(**at))
        ++*at;
}

static struct span peek_word(const char *at, const char *stops)
{
    const char *end = at;
    while (*end && !g_ascii_isspace(*end) && !strchr(stops, *end))
        end += end[0] == '\\' && end[1] ? 2 : 1;
    return (struct span){at, (size_t)(end - at)};
}

/* In any letter case. */
static bool take_word(const char **at, const char *word)
{
    size_t size = strlen(word);
    if (peek_word(*at, ".:|}").size != size || g_ascii_strncasecmp(*at, word, size) != 0)
        return false;
    *at += size;
    return true;
}

static const char *read_quoted(struct term *term, const char **at)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *end = *at + 1;
    for (; *end != **at; end++) {
        if (!*end)
            return "has a quote that is never closed";
        end += end[0] == '\\' && (end[1] == **at || end[1] == '\\');
        g_string_append_c(text, *end);
    }
    GString *json = g_string_new(NULL);
    json_append_string(json, (struct span){text->str, text->len});
    *term = (struct term){TERM_LITERAL, .text = g_string_free(json, FALSE)};
    *at = end + 1;
    return NULL;
}

static const char *read_event_field(struct term *term, const char **at)
{
    static const char *const names[] = {"id",         "type",         "tenant",   "key",
                                        "created_at", "content_type", "priority", "collapsed"};
    *at += **at == '.';
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (take_word(at, names[i])) {
            *term = (struct term){TERM_EVENT, .text = g_strdup(names[i])};
            return NULL;
        }
    }
    return "names no field of the event; the choices are id, type, tenant, key, created_at, "
           "content_type, priority and collapsed";
}

static const char *read_payload_path(struct term *term, const char **at)
{
    const char *complaint = NULL;
    if (**at != '.')
        return NULL;
    struct span word = peek_word(++*at, "|}");
    term->path = path_parse(word, &complaint);
    *at += term->path ? word.size : 0;
    return complaint;
}

static const char *read_term(struct placeholder *placeholder, const char **at)
{
    if (placeholder->count == TERMS_MAX)
        return "has more than 7 defaults";
    struct term *term = &placeholder->terms[placeholder->count++];
    skip_space(at);
    if (**at == '\'' || **at == '"')
        return read_quoted(term, at);
    if (take_word(at, "payload"))
        return read_payload_path(term, at);
    if (take_word(at, "event"))
        return read_event_field(term, at);

    struct span word = g_str_has_prefix(*at, "{}") ? (struct span){*at, 2} : peek_word(*at, "|}");
    if (!json_is_valid(word))
        return "needs a value: payload.PATH, event.FIELD, 'text in quotes', a number, true, false, "
               "null, [] or {}";
    *term = (struct term){TERM_LITERAL, .text = g_strndup(word.data, word.size)};
    *at += word.size;
    return NULL;
}

static const char *read_length(struct placeholder *placeholder, const char **at)
{
    char *end = NULL;
    guint64 length = g_ascii_strtoull(*at, &end, 10);
    if (length < 1 || length > LENGTH_MAX)
        return "needs a length from 1 to 1000000, as in truncate: 100";
    placeholder->length_max = length;
    *at = end;
    return NULL;
}

static void skip_colon(const char **at)
{
    skip_space(at);
    *at += **at == ':';
}

static const char *read_modifier(struct placeholder *placeholder, const char **at)
{
    skip_space(at);
    if (take_word(at, "default")) {
        skip_colon(at);
        return read_term(placeholder, at);
    }
    if (take_word(at, "truncate")) {
        skip_colon(at);
        placeholder->form = MAX(placeholder->form, AS_TEXT);
        return read_length(placeholder, at);
    }
    if (take_word(at, "json"))
        placeholder->form = AS_JSON_TEXT;
    else if (take_word(at, "text"))
        placeholder->form = MAX(placeholder->form, AS_TEXT);
    else
        return "has an unknown modifier; the choices are default, truncate, text and json";
    return NULL;
}

static const char *read_placeholder(struct placeholder *placeholder, const char **at)
{
    const char *complaint = read_term(placeholder, at);
    while (!complaint) {
        skip_space(at);
        if (g_str_has_prefix(*at, "}}")) {
            *at += 2;
            break;
        }
        if (**at != '|')
            return "needs }} to close its placeholder, or | and a modifier";
        ++*at;
        complaint = read_modifier(placeholder, at);
    }
    return complaint;
}

struct placeholder *placeholder_parse(const char **at, const char **complaint)
{
    struct placeholder *placeholder = g_new0(struct placeholder, 1);
    *complaint = read_placeholder(placeholder, at);
    if (*complaint)
        g_clear_pointer(&placeholder, placeholder_free);
    return placeholder;
}

void placeholder_free(struct placeholder *placeholder)
{
    for (size_t i = 0; placeholder && i < placeholder->count; i++) {
        path_free(placeholder->terms[i].path);
        g_free(placeholder->terms[i].text);
    }
    g_free(placeholder);
}
