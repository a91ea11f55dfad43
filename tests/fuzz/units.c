/* The input is a line, read as each kind of small value. What is read must survive being written.
 */
#include "core/crypto.h"
#include "core/decimal.h"
#include "core/json.h"
#include "subscriptions/network.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

/* Quantities are read through a double. Every field's limit is far below this. */
#define EXACT_MAX (INT64_C(1) << 52)

static void check_round_trip(const char *text, bool (*parse)(const char *, int64_t *),
                             const char *(*format)(int64_t, char *))
{
    int64_t value = 0, again = 0;
    char written[UNIT_TEXT_SIZE];
    if (!parse(text, &value) || value > EXACT_MAX)
        return;
    g_assert_cmpint(value, >=, 0);
    g_assert_true(parse(format(value, written), &again));
    g_assert_cmpint(again, ==, value);
}

static void check_rate(const char *text)
{
    struct rate rate, again;
    char written[UNIT_TEXT_SIZE];
    if (!rate_parse(text, &rate))
        return;
    g_assert_true(rate_parse(rate_format(rate, written), &again));
    g_assert_cmpmem(&again, sizeof again, &rate, sizeof rate);
}

static void check_id(const char *text)
{
    int64_t id = id_parse(ID_EVENT, text);
    char written[ID_TEXT_SIZE];
    g_assert_true(!id || g_ascii_strcasecmp(id_format(ID_EVENT, id, written), text) == 0);
}

static void check_address(const char *text)
{
    struct address address, again;
    char written[ADDRESS_TEXT_SIZE];
    g_autoptr(GArray) networks = networks_parse(text);
    if (!address_parse(text, &address))
        return;
    g_assert_true(address_parse(address_format(&address, true, written), &again));
    g_assert_cmpmem(&again, sizeof again, &address, sizeof address);
    g_assert_true(network_allows(networks, &address));
}

static void check_base64(const char *text)
{
    g_autoptr(GBytes) bytes = base64_decode(text);
    struct span decoded = span_of_bytes(bytes);
    if (decoded.size == 0)
        return;
    g_autofree char *written = g_base64_encode((const guchar *)decoded.data, decoded.size);
    g_autoptr(GBytes) again = base64_decode(written);
    g_assert_true(again && g_bytes_equal(again, bytes));
}

static bool is_number(struct span text)
{
    return json_is_valid(text) && (text.data[0] == '-' || g_ascii_isdigit(text.data[0]));
}

/* Rounding to a double may make two numbers equal, but never swaps them. */
static void check_order(const char *first, const char *second)
{
    struct span a = span_trim(span_of_text(first)), b = span_trim(span_of_text(second));
    if (!is_number(a) || !is_number(b))
        return;
    int order = decimal_compare(a, b), reversed = decimal_compare(b, a);
    g_assert_true((order > 0) == (reversed < 0) && (order < 0) == (reversed > 0));
    double x = g_ascii_strtod(a.data, NULL), y = g_ascii_strtod(b.data, NULL);
    g_assert_true(x == y || (order != 0 && (x < y) == (order < 0)));
}

void fuzz_units(struct span input)
{
    g_autofree char *text = take_text(&input);
    g_autofree char *other = take_text(&input);
    check_round_trip(text, duration_parse, duration_format);
    check_round_trip(text, size_parse, size_format);
    check_round_trip(text, time_parse, time_format);
    check_rate(text);
    check_id(text);
    check_address(text);
    check_base64(text);
    check_order(text, other);
}
