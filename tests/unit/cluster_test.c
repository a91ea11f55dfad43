/* How nodes share out shards, and how they write to each other. */
#include "delivery/cluster/shards.h"
#include "delivery/cluster/wire.h"
#include "tests/unit/check.h"

enum { NODES_MAX = 7 };

/* One heartbeat of the last of these nodes. Giving shards up takes it two, as it does in life. */
static void beat(struct node *nodes, size_t count)
{
    struct node *self = &nodes[count - 1];
    uint64_t due = shards_due(self, nodes, count - 1);
    self->shards = shards_claim(self, nodes, count - 1) & (self->beat++ % 2 ? due : UINT64_MAX);
}

static void swap(struct node *a, struct node *b)
{
    struct node kept = *a;
    *a = *b;
    *b = kept;
}

/* Asserts that no shard is held twice, and returns those that are held. */
static uint64_t held(const struct node *nodes, size_t count)
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(all & nodes[i].shards, 0);
        all |= nodes[i].shards;
    }
    return all;
}

static void no_shard_is_ever_held_twice_and_all_settle_evenly(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    struct node nodes[NODES_MAX] = {{.id = 1}};
    size_t count = 1;
    for (int64_t step = 2; step < 3000; step++) {
        swap(&nodes[g_rand_int_range(random, 0, (int)count)], &nodes[count - 1]);
        int choice = g_rand_int_range(random, 0, 10);
        if (choice == 0 && count < NODES_MAX)
            nodes[count++] = (struct node){.id = step};
        else if (choice == 1 && count > 1)
            count--;
        else
            beat(nodes, count);
        held(nodes, count);
        if (step % 50)
            continue;

        for (size_t i = 0; i < 4 * count; i++) {
            swap(&nodes[i % count], &nodes[count - 1]);
            beat(nodes, count);
            swap(&nodes[i % count], &nodes[count - 1]);
        }
        assert_int_equal(held(nodes, count), UINT64_MAX);
        for (size_t i = 0; i < count; i++)
            assert_in_range(__builtin_popcountll(nodes[i].shards), SHARDS / count,
                            SHARDS / count + 1);
    }
}

static void a_node_that_is_loading_or_leaving_is_due_nothing(void **state G_GNUC_UNUSED)
{
    struct node leaving = {1, 1, .leaving = true}, staying = {2, .beat = 1}, loading = {.id = 3};
    assert_int_equal(shards_due(&staying, &loading, 1), UINT64_MAX);
    assert_int_equal(shards_due(&leaving, &staying, 1), 0);
    assert_int_equal(shards_due(&staying, &leaving, 1), UINT64_MAX);
}

static void numbers_and_texts_come_back_as_written(void **state G_GNUC_UNUSED)
{
    static const int64_t numbers[] = {0, 127, 128, -1, INT64_MAX, INT64_MIN};
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        wire_put(out, numbers[i]);
    wire_put_text(out, NULL);
    wire_put_text(out, "");
    wire_put_text(out, "cut short");

    struct span in = {out->str, out->len - 1};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        assert_int_equal(wire_take(&in), numbers[i]);
    assert_null(wire_take_text(&in));
    assert_string_equal(wire_take_text(&in), "");
    assert_null(wire_take_text(&in));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_shard_is_ever_held_twice_and_all_settle_evenly),
        cmocka_unit_test(a_node_that_is_loading_or_leaving_is_due_nothing),
        cmocka_unit_test(numbers_and_texts_come_back_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
