/* The index of events over more segments than a running gateway could fill in a test. */
#include "store/sqlite/postings.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SEGMENTS = 100, EVENTS_EACH = 40, EVENTS = SEGMENTS * EVENTS_EACH, TERMS = 300 };

/* Event N has term `terms[N]`; those below `first_kept` have been pruned. */
struct model {
    int terms[EVENTS + 1];
    int64_t first_kept, last;
};

static struct term term_numbered(int number)
{
    return (struct term){number % TERM_IDEMPOTENCY, (number + 1) * UINT64_C(0x9e3779b97f4a7c15)};
}

static void add_segment(struct store *store, struct model *model, GRand *random)
{
    GByteArray *buckets[BUCKETS] = {0};
    for (int i = 0; i < EVENTS_EACH; i++) {
        /* Low numbers are in every segment, and high ones in few. */
        int number = g_rand_int_range(random, 0, g_rand_int_range(random, 1, TERMS + 1));
        struct term term = term_numbered(model->terms[++model->last] = number);
        struct entry entry = {GUINT32_TO_LE((uint32_t)term.hash), GINT64_TO_LE(model->last)};
        GByteArray **bucket = &buckets[bucket_of(term)];
        *bucket = g_byte_array_append(*bucket ? *bucket : g_byte_array_new(),
                                      (const uint8_t *)&entry, sizeof entry);
    }
    EXECUTE(store, "INSERT INTO segments VALUES (?, ?)", INT(model->last),
            INT(model->last - EVENTS_EACH + 1));
    postings_write(store, model->last, buckets);
    for (int i = 0; i < BUCKETS; i++)
        g_clear_pointer(&buckets[i], g_byte_array_unref);
}

static void assert_finds(struct store *store, const struct model *model, GRand *random)
{
    int number = g_rand_int_range(random, 0, g_rand_int_range(random, 1, TERMS + 1));
    struct id_range range = {g_rand_int_range(random, 0, (int)model->last),
                             .ascending = g_rand_boolean(random)};
    range.high = range.low + g_rand_int_range(random, 0, EVENTS);
    int64_t ids[30];
    size_t limit = (size_t)g_rand_int_range(random, 1, G_N_ELEMENTS(ids) + 1), expected = 0;
    size_t count = postings_find(store, term_numbered(number), range, ids, limit);

    int64_t low = MAX(range.low, model->first_kept), high = MIN(range.high, model->last);
    for (int64_t i = 0; i <= high - low && expected < limit; i++) {
        int64_t id = range.ascending ? low + i : high - i;
        if (model->terms[id] == number) {
            assert_true(expected < count);
            assert_int_equal(ids[expected++], id);
        }
    }
    assert_int_equal(count, expected);
}

static void look_ups_agree_with_a_model_as_segments_come_and_go(void **state G_GNUC_UNUSED)
{
    g_autofree char *folder = g_dir_make_tmp("postings-XXXXXX", NULL);
    struct problem problem = {0};
    struct store *store =
        store_open(&(struct store_place){.folder = folder}, STORE_WRITER, &problem);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct model model = {.first_kept = 1};

    store_begin(store);
    for (int segment = 0; segment < SEGMENTS; segment++) {
        add_segment(store, &model, random);
        if (segment >= 50) {
            terms_prune(store, model.first_kept, model.first_kept);
            model.first_kept += EVENTS_EACH;
        }
        for (int i = 0; i < 100; i++)
            assert_finds(store, &model, random);
    }
    assert_true(SCALAR(store, "SELECT min(last) FROM directories") > EVENTS_EACH);
    assert_true(store_commit(store));
    store_close(store);

    g_autofree char *file = g_build_filename(folder, DATABASE_FILE, NULL);
    g_remove(file);
    g_rmdir(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(look_ups_agree_with_a_model_as_segments_come_and_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
