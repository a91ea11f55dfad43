/* The input is a line with a type, and then a pattern to a line. */
#include "subscriptions/topics.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Bit N of `reached` says that the pattern so far can cover exactly N words. */
static bool should_match(const char *pattern, const char *type)
{
    if (g_str_has_prefix(type, OWN_TYPE_PREFIX) && !g_str_has_prefix(pattern, OWN_TYPE_PREFIX))
        return false;
    g_auto(GStrv) steps = g_strsplit(pattern, ".", 0);
    g_auto(GStrv) words = g_strsplit(type, ".", 0);
    uint64_t reached = 1;
    for (char **step = steps; *step; step++) {
        uint64_t fitting = 0;
        for (int i = 0; words[i]; i++)
            fitting |= (uint64_t)(**step == '*' || strcmp(*step, words[i]) == 0) << i;
        reached = **step == '#' ? reached | -reached : (reached & fitting) << 1;
    }
    return reached >> g_strv_length(words) & 1;
}

void fuzz_topics(struct span input)
{
    g_autofree char *type = take_text(&input);
    if (type_check(type))
        return;
    g_assert_null(pattern_check(type));
    struct topics *topics = topics_new();
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
    while (input.size) {
        g_autofree char *pattern = take_text(&input);
        if (pattern_check(pattern))
            continue;
        topics_add(topics, "one", pattern, pattern);
        g_ptr_array_add(patterns, g_steal_pointer(&pattern));
    }
    /* First with all of them, and then with each half of the rest removed. */
    for (guint kept = patterns->len; kept > 0; kept /= 2) {
        g_autoptr(GPtrArray) found = g_ptr_array_new();
        topics_match(topics, "one", type, found);
        for (guint i = 0; i < patterns->len; i++)
            g_assert_cmpint(g_ptr_array_find(found, patterns->pdata[i], NULL), ==,
                            i < kept && should_match(patterns->pdata[i], type));
        for (guint i = kept / 2; i < kept; i++)
            topics_remove(topics, "one", patterns->pdata[i], patterns->pdata[i]);
    }
    topics_free(topics);
}
