/* The input is a configuration file. What it means must survive being dumped and read again. */
#include "app/configuration/convert.h"
#include "tests/fuzz/fuzz.h"

/* NULL if it is refused. */
static GString *read_file(struct span text)
{
    g_autoptr(outline_t) outline = outline_read(text);
    g_autoptr(GString) json = g_string_new(NULL);
    if (!outline_to_json(outline, json)) {
        g_assert_cmpuint(outline->mistakes->len, >, 0);
        g_assert_cmpint(g_array_index(outline->mistakes, struct mistake, 0).line, >, 0);
        return NULL;
    }
    assert_json(span_of_string(json));
    g_assert_cmpint(outline_find(outline, "subscriptions[0].filter.a.b[1]").line, >, 0);
    return g_steal_pointer(&json);
}

void fuzz_yaml(struct span input)
{
    g_setenv("V", "a\": [*b, ${V}]\n", FALSE);
    g_autoptr(GString) json = read_file(input);
    if (!json)
        return;
    g_autoptr(GString) yaml = g_string_new(NULL);
    json_to_yaml(span_of_string(json), yaml);
    g_autoptr(GString) again = read_file(span_of_string(yaml));
    g_assert_cmpstr(again ? again->str : NULL, ==, json->str);
}
