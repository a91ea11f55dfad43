/* The index of patterns, against a matcher too simple to be wrong. */
#include "subscriptions/topics.h"
#include "tests/unit/check.h"

enum { PATTERNS = 300, ROUNDS = 2000 };

struct binding {
    const char *tenant;
    char *pattern;
    bool added;
};

static const char *const tenants[] = {"one", "two"};

static bool words_match(char *const *pattern, char *const *type)
{
    if (!*pattern)
        return !*type;
    if (strcmp(*pattern, "#") == 0)
        return words_match(pattern + 1, type) || (*type && words_match(pattern, type + 1));
    return *type && (strcmp(*pattern, "*") == 0 || strcmp(*pattern, *type) == 0) &&
           words_match(pattern + 1, type + 1);
}

static bool should_match(const struct binding *binding, const char *tenant, const char *type)
{
    g_auto(GStrv) pattern_words = g_strsplit(binding->pattern, ".", -1);
    g_auto(GStrv) type_words = g_strsplit(type, ".", -1);
    return binding->added && binding->tenant == tenant && words_match(pattern_words, type_words);
}

static char *random_words(GRand *random, bool wildcards)
{
    static const char *const words[] = {"a", "b", "ab", "*", "#"};
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 1, 7); left > 0; left--)
        g_string_append_printf(text, "%s%s", words[g_rand_int_range(random, 0, wildcards ? 5 : 3)],
                               left > 1 ? "." : "");
    return g_string_free(text, FALSE);
}

static void toggle(struct topics *topics, struct binding *binding)
{
    (binding->added ? topics_remove : topics_add)(topics, binding->tenant, binding->pattern,
                                                  binding);
    binding->added = !binding->added;
}

static void agrees_with_the_reference_as_patterns_come_and_go(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    struct topics *topics = topics_new();
    struct binding bindings[PATTERNS];
    for (int i = 0; i < PATTERNS; i++)
        bindings[i] = (struct binding){tenants[i % 2], random_words(random, true), false};

    for (int round = 0; round < ROUNDS; round++) {
        toggle(topics, &bindings[g_rand_int_range(random, 0, PATTERNS)]);
        const char *tenant = tenants[round % 2];
        g_autofree char *type = random_words(random, false);
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        topics_match(topics, tenant, type, found);
        for (int i = 0; i < PATTERNS; i++)
            if (g_ptr_array_find(found, &bindings[i], NULL) !=
                should_match(&bindings[i], tenant, type))
                fail_msg("%s against %s, in round %d", bindings[i].pattern, type, round);
    }
    topics_free(topics);
    for (int i = 0; i < PATTERNS; i++)
        g_free(bindings[i].pattern);
}

static unsigned count_matches(const char *pattern, const char *type)
{
    struct topics *topics = topics_new();
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    topics_add(topics, "one", pattern, topics);
    topics_match(topics, "one", type, found);
    topics_free(topics);
    return found->len;
}

static void notices_match_only_patterns_that_name_them(void **state G_GNUC_UNUSED)
{
    assert_int_equal(count_matches("#", "postern.subscription.failing"), 0);
    assert_int_equal(count_matches("*.subscription.*", "postern.subscription.failing"), 0);
    assert_int_equal(count_matches("postern.#", "postern.subscription.failing"), 1);
    assert_int_equal(count_matches("#", "posterns.a"), 1);
}

/* A matcher that backtracks would try some 10^12 ways to share out the words. */
static void many_wildcards_do_not_multiply_the_work(void **state G_GNUC_UNUSED)
{
    const char *type = "a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a.a";
    assert_int_equal(count_matches("#.#.#.#.#.#.#.#.#.#.#.#.#.#.#.#.b", type), 0);
    assert_int_equal(count_matches("#.a.#.a.#.a.#.a.#.a.#.a.#.a.#.a.#", type), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_the_reference_as_patterns_come_and_go),
        cmocka_unit_test(notices_match_only_patterns_that_name_them),
        cmocka_unit_test(many_wildcards_do_not_multiply_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
