/* Durations, sizes, rates, times and ids, to and from text. */
#include "core/clock.h"
#include "core/id.h"
#include "core/units.h"
#include "tests/unit/check.h"

enum { REFUSED = -1 };
#define NEW_YEAR_2030_MS INT64_C(1893456000000)

struct example {
    const char *text;
    int64_t value;
};

static void assert_parses(bool (*parse)(const char *, int64_t *), const struct example *example)
{
    for (; example->text; example++) {
        int64_t value = 0;
        if (!parse(example->text, &value))
            value = REFUSED;
        if (value != example->value)
            fail_msg("\"%s\" gave %" G_GINT64_FORMAT, example->text, value);
    }
}

static void durations_need_a_unit(void **state G_GNUC_UNUSED)
{
    static const struct example examples[] = {
        {"0", 0},
        {"500ms", 500},
        {"1.5s", 1500},
        {"5 M", 300000},
        {"2min", 120000},
        {"2h", 7200000},
        {"3d", 259200000},
        {"", REFUSED},
        {"5", REFUSED},
        {"s", REFUSED},
        {"-1s", REFUSED},
        {"1e3s", REFUSED},
        {"1,5s", REFUSED},
        {"0x1s", REFUSED},
        {"1h30m", REFUSED},
        {"1.2.3s", REFUSED},
        {"infs", REFUSED},
        {".s", REFUSED},
        {"99999999999999999999d", REFUSED},
        {0},
    };
    assert_parses(duration_parse, examples);
}

static void sizes_are_binary_unless_they_say_otherwise(void **state G_GNUC_UNUSED)
{
    static const struct example examples[] = {
        {"4096", 4096},
        {"64KiB", 65536},
        {"64k", 65536},
        {"64 kB", 64000},
        {"0.5GiB", 512 * MIB},
        {"10GB", 10000000000},
        {"-1", REFUSED},
        {"1 byte", REFUSED},
        {"MiB", REFUSED},
        {"9999999999TiB", REFUSED},
        {0},
    };
    assert_parses(size_parse, examples);
}

static void times_need_an_offset(void **state G_GNUC_UNUSED)
{
    static const struct example examples[] = {
        {"2030-01-01T00:00:00Z", NEW_YEAR_2030_MS},
        {"2030-01-01t00:00:00z", NEW_YEAR_2030_MS},
        {"2030-01-01 00:00:00Z", NEW_YEAR_2030_MS},
        {"2030-01-01T07:00:00+07:00", NEW_YEAR_2030_MS},
        {"2030-01-01T07:00:00 07:00", NEW_YEAR_2030_MS},
        {"2029-12-31T20:30:00.25-03:30", NEW_YEAR_2030_MS + 250},
        {"2030-01-01T00:00:00.123456789Z", NEW_YEAR_2030_MS + 123},
        {"2030-01-01T00:00:00", REFUSED},
        {"2030-01-01", REFUSED},
        {"2030-02-29T00:00:00Z", REFUSED},
        {"1969-12-31T23:59:59Z", REFUSED},
        {"1893456000", REFUSED},
        {"", REFUSED},
        {0},
    };
    assert_parses(time_parse, examples);
}

static void assert_round_trip(const char *(*format)(int64_t, char *),
                              bool (*parse)(const char *, int64_t *), int64_t value)
{
    char text[UNIT_TEXT_SIZE];
    assert_parses(parse, (struct example[]){{format(value, text), value}, {0}});
}

static void what_is_written_reads_back_the_same(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    const int64_t scales[] = {1, SECOND_MS, KIB, MINUTE_MS, MIB, HOUR_MS, DAY_MS};
    for (size_t i = 0; i < 20000; i++) {
        int64_t value = g_rand_int_range(random, 0, 100000) * scales[i % G_N_ELEMENTS(scales)];
        assert_round_trip(duration_format, duration_parse, value);
        assert_round_trip(size_format, size_parse, value);
        assert_round_trip(time_format, time_parse, NEW_YEAR_2030_MS + value);
    }
    char text[UNIT_TEXT_SIZE];
    assert_string_equal(duration_format(90 * MINUTE_MS, text), "90m");
    assert_string_equal(size_format(MIB, text), "1MiB");
    assert_string_equal(time_format(NEW_YEAR_2030_MS + 7, text), "2030-01-01T00:00:00.007Z");
    assert_string_equal(integer_format(INT64_MIN, text), "-9223372036854775808");
}

static void rates_are_a_count_and_a_period(void **state G_GNUC_UNUSED)
{
    const char *const read_as[][2] = {
        {"10/s", "10/s"}, {"30 / MIN", "30/m"}, {"5/10s", "5/10s"}, {"7/60m", "7/h"}};
    const char *const refused[] = {"", "10", "0/s", "-1/s", "1.5/s", "1/0", "1/2d", "1/s/s"};
    struct rate rate;
    char text[UNIT_TEXT_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(read_as); i++) {
        assert_true(rate_parse(read_as[i][0], &rate));
        assert_string_equal(rate_format(rate, text), read_as[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_false(rate_parse(refused[i], &rate));
}

static void ids_rise_whatever_the_clock_does(void **state G_GNUC_UNUSED)
{
    const int64_t offsets_ms[] = {0, 0, 1, -HOUR_MS, DAY_MS, 36500 * DAY_MS};
    int64_t last = 0;
    char last_text[ID_TEXT_SIZE] = "", text[ID_TEXT_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(offsets_ms) * 5000; i++) {
        int64_t now_ms = NEW_YEAR_2030_MS + offsets_ms[i / 5000];
        int64_t id = id_after(last, now_ms);
        assert_true(id > last && id >= id_floor(now_ms) && id_time_ms(id) >= now_ms);
        assert_true(strcmp(id_format(ID_EVENT, id, text), last_text) > 0);
        assert_int_equal(id_parse(ID_EVENT, text), id);
        last = id;
        g_strlcpy(last_text, text, sizeof last_text);
    }
}

static void only_an_id_of_the_right_kind_is_read(void **state G_GNUC_UNUSED)
{
    const char *const refused[] = {"",
                                   "evt_",
                                   "evt_1",
                                   "sub_000000000000ff",
                                   "evt_000000000000ff0",
                                   "evt_00000000000000",
                                   "evt_-00000000000ff",
                                   "evt_0000000000 0ff",
                                   "evt_000000000000fg"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_int_equal(id_parse(ID_EVENT, refused[i]), 0);
    assert_int_equal(id_parse(ID_EVENT, "EVT_000000000000FF"), 255);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_need_a_unit),
        cmocka_unit_test(sizes_are_binary_unless_they_say_otherwise),
        cmocka_unit_test(times_need_an_offset),
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(rates_are_a_count_and_a_period),
        cmocka_unit_test(ids_rise_whatever_the_clock_does),
        cmocka_unit_test(only_an_id_of_the_right_kind_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
