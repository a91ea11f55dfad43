/* Saying in words why a payload does not pass a filter. */
#include "core/text.h"
#include "subscriptions/filter/clause.h"

enum { VALUE_SHOWN_MAX = 80, ITEMS_SHOWN_MAX = 5 };

static const char *const demands[] = {
    [TEST_NOT] = "must not match",        [TEST_EQUAL] = "must be",
    [TEST_UNEQUAL] = "must not be",       [TEST_IN] = "must be one of",
    [TEST_NOT_IN] = "must be none of",    [TEST_ABOVE] = "must be above",
    [TEST_AT_LEAST] = "must be at least", [TEST_BELOW] = "must be below",
    [TEST_AT_MOST] = "must be at most",   [TEST_PREFIX] = "must start with",
    [TEST_CONTAINS] = "must contain",
};

static void quote(GString *why, const char *lead, struct span source)
{
    size_t start = g_string_append(why, lead)->len;
    g_string_append_len(why, source.data, (gssize)source.size);
    text_shorten(why, start, VALUE_SHOWN_MAX, character_units);
}

static void tell_found(GString *why, const struct found *found)
{
    if (found->count == 0)
        g_string_append(why, ", but is missing");
    for (size_t i = 0; i < MIN(found->count, ITEMS_SHOWN_MAX); i++)
        quote(why, i ? ", " : ", but is ", found->values[i]->source);
    if (found->count > ITEMS_SHOWN_MAX)
        g_string_append_printf(why, " and %zu more", found->count - ITEMS_SHOWN_MAX);
}

/* The innermost clause that is enough to make this one fail. */
static const struct clause *culprit_of(const struct clause *clause, struct reading *reading)
{
    while (clause->test == TEST_ALL) {
        clause = clause->clauses;
        while (clause_holds(clause, reading))
            clause++;
    }
    return clause;
}

static void tell(GString *why, const struct clause *clause, struct reading *reading)
{
    if (clause->test == TEST_ANY) {
        g_string_append(why, "no alternative holds (");
        for (size_t i = 0; i < MIN(clause->count, ITEMS_SHOWN_MAX); i++)
            tell(g_string_append(why, i ? "; " : ""), culprit_of(&clause->clauses[i], reading),
                 reading);
        g_string_append(why, clause->count > ITEMS_SHOWN_MAX ? "; …)" : ")");
        return;
    }
    g_string_append_printf(why, "%s ", clause->path ? clause->path->text : "the payload");
    if (clause->test == TEST_EXISTS)
        g_string_append(why, text_is(clause->source, "true") ? "must exist" : "must not exist");
    else
        quote(g_string_append(why, demands[clause->test]), " ", clause->source);
    if (clause->path)
        tell_found(why, reading_find(reading, clause->path));
}

const char *filter_explain(const struct filter *filter, struct reading *reading, GString *why)
{
    if (!reading_root(reading)) {
        g_string_append(why, "The payload is not JSON, so it passes no filter.");
        return "filter";
    }
    const struct clause *culprit = culprit_of(&filter->root, reading);
    tell(g_string_append(why, "The filter does not pass: "), culprit, reading);
    g_string_append_c(why, '.');
    return culprit->place;
}
