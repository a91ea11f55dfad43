/* The input is a line with a filter, and then a payload. */
#include "core/json.h"
#include "subscriptions/filter/filter.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static struct filter *compile(const char *source)
{
    struct filter *filter = NULL;
    struct problem problem = {0};
    json_auto_t *value = json_string(source);
    if (filter_field.parse((void *)&filter, value, "filter", &problem))
        return filter;
    assert_refusal(&problem);
    filter_field.clear((void *)&filter);
    return NULL;
}

static bool passes(const struct filter *filter, struct span payload)
{
    g_auto(reading_t) reading = {.payload = payload};
    bool passed = filter_passes(filter, &reading);
    g_assert_cmpint(filter_passes(filter, &reading), ==, passed);
    if (!passed && reading_root(&reading)) {
        g_autoptr(GString) why = g_string_new(NULL);
        g_assert_nonnull(filter_explain(filter, &reading, why));
        g_assert_cmpuint(why->len, >, 0);
    }
    return passed;
}

/* The larger filter, made with `pattern`, may be past a limit. */
static void check_within(const char *pattern, const char *source, struct span payload,
                         bool expected)
{
    g_autoptr(GString) larger = g_string_new(pattern);
    g_string_replace(larger, "FILTER", source, 0);
    struct filter *filter = compile(larger->str);
    if (!filter)
        return;
    g_assert_cmpint(passes(filter, payload), ==, expected);
    filter_field.clear((void *)&filter);
}

void fuzz_filters(struct span input)
{
    g_autofree char *source = take_text(&input);
    struct filter *filter = compile(source);
    if (!filter)
        return;
    bool passed = passes(filter, input);
    bool json = json_is_valid(span_trim(input));
    g_assert_true(json || !passed);
    check_within("{\"$not\": FILTER}", source, input, json && !passed);
    check_within("{\"$and\": [FILTER, FILTER]}", source, input, passed);
    check_within("{\"$or\": [FILTER, {\"$not\": FILTER}]}", source, input, json);
    filter_field.clear((void *)&filter);
}
