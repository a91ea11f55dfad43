/* The address classifier. Nothing here opens a socket. */
#include "subscriptions/network.h"
#include "tests/unit/check.h"

/* `addresses` are separated by spaces; `ranges` may be NULL. */
static void assert_verdict(const char *ranges, const char *addresses, bool expected)
{
    g_autoptr(GArray) allowed = ranges ? networks_parse(ranges) : NULL;
    assert_true(allowed || !ranges);
    g_auto(GStrv) texts = g_strsplit(addresses, " ", -1);
    for (char **text = texts; *text; text++) {
        struct address address;
        assert_true(address_parse(*text, &address));
        if (network_allows(allowed, &address) != expected)
            fail_msg("%s should be %s", *text, expected ? "allowed" : "refused");
    }
}

static void both_ends_of_each_special_range_are_refused(void **state G_GNUC_UNUSED)
{
    assert_verdict(NULL,
                   "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 "
                   "127.0.0.0 127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 "
                   "172.31.255.255 192.0.0.0 192.0.0.255 192.0.2.1 192.168.0.0 192.168.255.255 "
                   "198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.0 240.0.0.0 "
                   "255.255.255.255 168.63.129.16",
                   false);
    assert_verdict(NULL, ":: ::1 [::1] fc00:: fdff::1 fe80::1 fec0::1 ff02::1 100::1 2001:db8::1",
                   false);
}

static void their_public_neighbours_are_allowed(void **state G_GNUC_UNUSED)
{
    assert_verdict(NULL,
                   "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
                   "128.0.0.0 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 "
                   "192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 223.255.255.255 "
                   "2001:200:: 2001:db9:: 2003:: 2a00::1",
                   true);
}

static void ipv4_inside_ipv6_is_judged_as_ipv4(void **state G_GNUC_UNUSED)
{
    assert_verdict(NULL,
                   "::ffff:10.0.0.1 ::ffff:7f00:1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::a00:1 "
                   "2002:a00:1:: 2001:0:a00:1::",
                   false);
    assert_verdict(NULL, "::ffff:11.0.0.1 64:ff9b::11.0.0.1", true);
}

static void an_allowed_range_opens_only_itself(void **state G_GNUC_UNUSED)
{
    const char *ranges = "10.1.2.128/25, 192.168.0.7,fd00::/9";
    assert_verdict(ranges, "10.1.2.128 ::ffff:10.1.2.255 192.168.0.7 fd7f::1 11.0.0.0", true);
    assert_verdict(ranges, "10.1.2.127 10.1.3.0 192.168.0.6 fd80::1 127.0.0.1", false);
    assert_verdict("::/0", "127.0.0.1 ::ffff:10.0.0.1", false);
    assert_verdict("0.0.0.0/0", "::1", false);
    assert_verdict("0.0.0.0/0,::/0", "127.0.0.1 ::1", true);
}

static void what_is_not_a_range_is_refused(void **state G_GNUC_UNUSED)
{
    const char *const texts[] = {"10/8",        "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/-1",
                                 "010.0.0.0/8", "::1/129",     "localhost", "10.0.0.0/8,all"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_null(networks_parse(texts[i]));
}

static void a_refusal_names_a_range_that_would_lift_it(void **state G_GNUC_UNUSED)
{
    const char *const texts[] = {"10.0.0.1", "::ffff:10.0.0.1",
                                 "fd12:3456:789a:bcde:f012:3456:789a:bcde"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct address address;
        char refusal[REFUSAL_TEXT_SIZE];
        assert_true(address_parse(texts[i], &address));
        assert_verdict(strrchr(network_refusal(&address, refusal), ' '), texts[i], true);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_of_each_special_range_are_refused),
        cmocka_unit_test(their_public_neighbours_are_allowed),
        cmocka_unit_test(ipv4_inside_ipv6_is_judged_as_ipv4),
        cmocka_unit_test(an_allowed_range_opens_only_itself),
        cmocka_unit_test(what_is_not_a_range_is_refused),
        cmocka_unit_test(a_refusal_names_a_range_that_would_lift_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
