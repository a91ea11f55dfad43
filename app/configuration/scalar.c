#include "app/configuration/scalar.h"

#include "core/json.h"
#include "core/text.h"

#include <string.h>

enum { WORD_MAX = 5 };

static bool is_among(struct span text, const char *const *words)
{
    for (; *words && text.size <= WORD_MAX; words++)
        if (strlen(*words) == text.size && g_ascii_strncasecmp(text.data, *words, text.size) == 0)
            return true;
    return false;
}

static bool may_be_number(struct span text)
{
    g_autofree char *copy = g_strndup(text.data, text.size);
    return g_regex_match_simple("^[-+]?((\\d[\\d_]*+\\.?[\\d_]*+|\\.\\d[\\d_]*+)(e[-+]?\\d+)?|"
                                "0[box][\\da-f_]+|\\.inf|\\.nan)$",
                                copy, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

enum scalar_kind scalar_kind_of(struct span text)
{
    if (is_among(text, (const char *[]){"", "~", "null", NULL}))
        return SCALAR_NULL;
    if (is_among(text, (const char *[]){"true", "false", NULL}))
        return SCALAR_BOOL;
    if (is_among(text, (const char *[]){"yes", "no", "on", "off", NULL}))
        return SCALAR_MAYBE_BOOL;
    if (!strchr("+-." G_CSET_DIGITS, text.data[0]))
        return SCALAR_TEXT;
    if (json_is_valid(text))
        return SCALAR_NUMBER;
    return may_be_number(text) ? SCALAR_MAYBE_NUMBER : SCALAR_TEXT;
}

/* "${{" is a dollar sign before a template's placeholder. */
static bool opens_variable(const char *at, const char *end)
{
    return end - at >= 2 && at[0] == '$' && at[1] == '{' && (end - at == 2 || at[2] != '{');
}

/* `at` is just past "${". Returns where the text goes on, or NULL. */
static const char *append_variable(GString *out, const char *at, const char *end,
                                   struct problem *problem)
{
    const char *close = at;
    while (close < end && (g_ascii_isalnum(*close) || *close == '_'))
        close++;
    g_autofree char *name = g_strndup(at, (size_t)(close - at));
    const char *value = g_getenv(name);
    if (close == at || close == end || *close != '}')
        problem_set(problem, 422, NULL,
                    "A variable is written ${NAME}. For the text ${ write $${.");
    else if (!value || !*value)
        problem_set(problem, 422, NULL, "The variable %.128s is %s.", name,
                    value ? "empty" : "not set");
    else if (!text_is_valid(span_of_text(value)))
        problem_set(problem, 422, NULL, "The variable %.128s is not UTF-8.", name);
    else if (g_string_append(out, value))
        return close + 1;
    return NULL;
}

bool scalar_expand(GString *out, struct span text, int *variables, struct problem *problem)
{
    const char *at = text.data, *end = text.data + text.size;
    while (at && at < end) {
        if (*at == '$' && opens_variable(at + 1, end)) {
            g_string_append(out, "${");
            at += strlen("$${");
        } else if (opens_variable(at, end)) {
            at = append_variable(out, at + strlen("${"), end, problem);
            ++*variables;
        } else {
            g_string_append_c(out, *at++);
        }
    }
    return at != NULL;
}

void scalar_escape(GString *out, struct span text)
{
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        if (opens_variable(at, end))
            g_string_append_c(out, '$');
        g_string_append_c(out, *at);
    }
}
