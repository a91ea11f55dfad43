/* Base64, signatures and receipts. */
#include "delivery/signing.h"
#include "tests/unit/check.h"

/* The example that the Standard Webhooks libraries are tested with. */
#define EXAMPLE_SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define EXAMPLE_SIGNATURE "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="

static void base64_is_read_in_either_alphabet_padded_or_not(void **state G_GNUC_UNUSED)
{
    const char *const read_as[][2] = {
        {"", ""},
        {"Zg==", "f"},
        {"Zg", "f"},
        {"Zm8=", "fo"},
        {"Zm8", "fo"},
        {"Zm9v", "foo"},
        {"+/+/", "\xfb\xff\xbf"},
        {"-_-_", "\xfb\xff\xbf"},
    };
    const char *const refused[] = {"Z", "Zm9vY", "Zm 9v", "Zm9v!", "Zg==Zg==", "=Zg"};
    for (size_t i = 0; i < G_N_ELEMENTS(read_as); i++) {
        g_autoptr(GBytes) bytes = base64_decode(read_as[i][0]);
        assert_non_null(bytes);
        assert_span_is(span_of_bytes(bytes), read_as[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_null(base64_decode(refused[i]));
}

static struct subscription *example_subscription(void)
{
    struct subscription *subscription = subscription_new();
    json_auto_t *document = json_pack("{ss}", "secret", EXAMPLE_SECRET);
    assert_true(subscription_merge(subscription, document, NULL, 0, &(struct problem){0}));
    return subscription;
}

static char *sign_example(const struct subscription *subscription, int64_t now_ms)
{
    GString *out = g_string_new(NULL);
    signature_append(out, subscription, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330",
                     span_of_text("{\"test\": 2432232314}"), now_ms);
    return g_string_free(out, FALSE);
}

static void the_published_example_gives_the_published_signature(void **state G_GNUC_UNUSED)
{
    g_autoptr(subscription_t) subscription = example_subscription();
    /* The second time, the thread's key is reused. */
    for (int time = 0; time < 2; time++) {
        g_autofree char *signature = sign_example(subscription, 0);
        assert_string_equal(signature, EXAMPLE_SIGNATURE);
    }
}

static void a_retired_secret_signs_until_its_overlap_ends(void **state G_GNUC_UNUSED)
{
    g_autoptr(subscription_t) subscription = example_subscription();
    assert_true(secret_retire(&subscription->secret, &subscription->retired_secrets, 1000, 2000,
                              &(struct problem){0}));
    secret_generate(&subscription->secret, SIGNING_HMAC);

    g_autofree char *during = sign_example(subscription, 1999);
    g_autofree char *after = sign_example(subscription, 2000);
    g_autofree char *both = g_strconcat(after, " " EXAMPLE_SIGNATURE, NULL);
    assert_string_equal(during, both);
}

static void a_receipt_is_read_only_unaltered_and_under_its_key(void **state G_GNUC_UNUSED)
{
    const uint8_t key[KEY_SIZE] = {1}, other_key[KEY_SIZE] = {2};
    struct receipt given = {INT64_MAX, 7, 100000}, read = {0};
    char text[RECEIPT_TEXT_SIZE];
    receipt_format(given, key, text);
    assert_int_equal(strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_"), sizeof text - 1);
    assert_true(receipt_parse(text, key, &read));
    assert_true(read.event == INT64_MAX && read.subscription == 7 && read.attempt == 100000);
    assert_false(receipt_parse(text, other_key, &read));

    for (size_t at = 0; text[at]; at++) {
        g_autofree char *altered = g_strdup(text);
        for (int byte = 0; byte < 128; byte++) {
            altered[at] = (char)byte;
            assert_int_equal(receipt_parse(altered, key, &read), byte == text[at]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(base64_is_read_in_either_alphabet_padded_or_not),
        cmocka_unit_test(the_published_example_gives_the_published_signature),
        cmocka_unit_test(a_retired_secret_signs_until_its_overlap_ends),
        cmocka_unit_test(a_receipt_is_read_only_unaltered_and_under_its_key),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    crypto_thread_end();
    return failures;
}
