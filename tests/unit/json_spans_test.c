/* Finding the parts of a JSON text without rewriting them. */
#include "core/json.h"
#include "tests/unit/check.h"

static void only_whole_json_in_utf8_is_valid(void **state G_GNUC_UNUSED)
{
    const char *const valid[] = {"0", " {} ", "1E400", "\"\\u0000\"", "[\"é\",{\"a\":null}]"};
    const char *const invalid[] = {"", " ", "{", "{}{}", "[1,]", "{a:1}", "01", "\"\xe9\"", "NaN"};
    for (size_t i = 0; i < G_N_ELEMENTS(valid); i++)
        assert_true(json_is_valid(span_of_text(valid[i])));
    for (size_t i = 0; i < G_N_ELEMENTS(invalid); i++)
        assert_false(json_is_valid(span_of_text(invalid[i])));
    assert_false(json_is_valid((struct span){"{}\0x", 4}));
}

static void a_member_is_found_at_the_top_level_only(void **state G_GNUC_UNUSED)
{
    struct span object = span_of_text(" {\"x\":\"a\", \"y\":{\"a\":1,\"b\":2},\r\n\"a\" : 1.10 } ");
    assert_span_is(json_member(object, "a"), "1.10");
    assert_null(json_member(object, "b").data);
    assert_null(json_member(span_of_text("{}"), "a").data);
    assert_null(json_member(span_of_text("[\"a\",1]"), "a").data);
}

static void append_value(GString *out, GRand *random, int depth)
{
    static const char *const scalars[] = {
        "-0.10e+2", "null", "\"\"", "\"\\\\\"", "\"\\\"\"", "\"\\\\\\\",\"", "\"]}:,[{\"", "\"é \"",
    };
    int kind = depth ? g_rand_int_range(random, 0, 3) : 0;
    if (kind == 0) {
        g_string_append(out, scalars[g_rand_int_range(random, 0, G_N_ELEMENTS(scalars))]);
        return;
    }
    g_string_append(out, kind == 1 ? "[" : "{ ");
    for (int left = g_rand_int_range(random, 0, 4); left > 0; left--) {
        g_string_append(out, kind == 1 ? "" : "\"wanted\":\t");
        append_value(out, random, depth - 1);
        g_string_append(out, left > 1 ? " ," : "\n");
    }
    g_string_append(out, kind == 1 ? "]" : "}");
}

static void any_value_comes_back_as_it_was_written(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) one = g_string_new(NULL);
        g_autoptr(GString) two = g_string_new(NULL);
        append_value(one, random, 4);
        append_value(two, random, 4);
        g_autofree char *object = g_strdup_printf("{\"a\":%s,\"wanted\": %s}", one->str, two->str);
        g_autofree char *array = g_strdup_printf("[%s ,%s]", one->str, two->str);
        assert_true(json_is_valid(span_of_text(object)));
        assert_span_is(json_member(span_of_text(object), "wanted"), two->str);

        struct span item = {0};
        assert_true(json_next_element(span_of_text(array), &item));
        assert_span_is(item, one->str);
        assert_true(json_next_element(span_of_text(array), &item));
        assert_span_is(item, two->str);
        assert_false(json_next_element(span_of_text(array), &item));
    }
}

static void a_verbatim_member_stays_out_of_the_tree(void **state G_GNUC_UNUSED)
{
    struct span text = span_of_text("{\"payload\":{\"n\":1E400,\"n\":2},\"type\":\"a\"}"), payload;
    struct problem problem = {0};
    json_auto_t *document = json_parse_document(text, "payload", &payload, &problem);
    assert_span_is(payload, "{\"n\":1E400,\"n\":2}");
    assert_int_equal(json_object_size(document), 1);
    assert_string_equal(json_string_value(json_object_get(document, "type")), "a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_json_in_utf8_is_valid),
        cmocka_unit_test(a_member_is_found_at_the_top_level_only),
        cmocka_unit_test(any_value_comes_back_as_it_was_written),
        cmocka_unit_test(a_verbatim_member_stays_out_of_the_tree),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    json_thread_end();
    return failures;
}
