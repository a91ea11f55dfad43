/* The limits on disk space. */
#include "core/units.h"
#include "delivery/room.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void a_reserve_is_kept_on_the_volume(void **state G_GNUC_UNUSED)
{
    struct store_usage large = {.free_bytes = GIB, .volume_bytes = 100 * GIB};
    struct store_usage small = {.free_bytes = 30 * MIB, .volume_bytes = 100 * MIB};
    assert_int_equal(room_for_events(&large, 0).bytes, 768 * MIB);
    assert_int_equal(room_for_events(&small, 0).bytes, 5 * MIB);
}

static void empty_pages_count_only_while_the_log_has_space(void **state G_GNUC_UNUSED)
{
    struct store_usage usage = {
        .reusable_bytes = GIB, .free_bytes = 17 * MIB, .volume_bytes = 100 * GIB};
    assert_true(room_for_events(&usage, 0).bytes > 0);
    usage.free_bytes = MIB;
    assert_true(room_for_events(&usage, 0).bytes <= 0);
}

static void a_volume_of_unknown_size_is_not_taken_for_full(void **state G_GNUC_UNUSED)
{
    assert_true(room_for_events(&(struct store_usage){0}, 0).bytes > 0);
}

static void the_log_is_bounded_with_no_max_disk(void **state G_GNUC_UNUSED)
{
    struct room room = room_for_events(&(struct store_usage){.log_bytes = 4 * GIB}, 0);
    assert_true(room.bytes <= 0);
    assert_non_null(strstr(room.shortage, "backup"));
}

static void pruning_starts_and_hurries_before_events_are_refused(void **state G_GNUC_UNUSED)
{
    const int64_t limit = 116 * MIB;
    for (int64_t used_mib = 0; used_mib < 120; used_mib++) {
        struct store_usage usage = {.used_bytes = used_mib * MIB};
        assert_int_equal(room_excess_bytes(&usage, limit) > 0, used_mib > 80);
        assert_int_equal(room_is_tight(&usage, limit), used_mib > 85);
        assert_int_equal(room_for_events(&usage, limit).bytes <= 0, used_mib >= 95);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reserve_is_kept_on_the_volume),
        cmocka_unit_test(empty_pages_count_only_while_the_log_has_space),
        cmocka_unit_test(a_volume_of_unknown_size_is_not_taken_for_full),
        cmocka_unit_test(the_log_is_bounded_with_no_max_disk),
        cmocka_unit_test(pruning_starts_and_hurries_before_events_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
