/* The input is the body of a request that makes a subscription, or a schedule. */
#include "core/emit.h"
#include "core/json.h"
#include "delivery/origins/schedule.h"
#include "store/document.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static GString *write_out(const struct field *fields, const void *source, enum audience audience)
{
    GString *out = g_string_new("{");
    fields_emit(fields, source, audience, out);
    assert_json(span_of_string(g_string_append_c(out, '}')));
    return out;
}

/* Whatever was accepted can be shown, and comes back from the store the same. */
static void check_stored(const struct field *fields, const void *source, void *blank)
{
    g_autoptr(GString) stored = write_out(fields, source, FOR_STORE);
    g_assert_true(document_decode(fields, blank, span_of_string(stored)));
    for (enum audience audience = FOR_USER; audience <= FOR_STORE; audience++) {
        g_autoptr(GString) before = write_out(fields, source, audience);
        g_autoptr(GString) after = write_out(fields, blank, audience);
        g_assert_cmpstr(before->str, ==, after->str);
    }
}

static void try_subscription(struct span input)
{
    g_autoptr(subscription_t) subscription = read_subscription(input);
    if (!subscription)
        return;
    g_autoptr(subscription_t) blank = subscription_new();
    check_stored(subscription_fields, subscription, blank);

    g_autoptr(GString) shown = write_out(subscription_fields, subscription, FOR_USER);
    g_assert_true(!strstr(shown->str, subscription->secret.text) ||
                  memmem(input.data, input.size, "whs", strlen("whs")));
    for (char **line = subscription->headers; line && *line; line++)
        g_assert_null(strpbrk(*line, "\r\n"));
    if (subscription->target.url)
        g_assert_null(strpbrk(subscription->target.url, " \r\n"));
}

static void try_schedule(struct span input)
{
    static struct engine engine = {.options.payload_max = KIB};
    const struct field *fields = schedule_kind.fields;
    struct problem problem = {0};
    json_auto_t *document = json_parse_quoting(input, (const char *[]){"payload", NULL}, &problem);
    g_autoptr(origin_t) schedule = origin_new(&engine, &schedule_kind);
    g_autoptr(origin_t) blank = origin_new(&engine, &schedule_kind);
    if (document && origin_merge(schedule, NULL, document, NOW_MS, &problem))
        check_stored(fields, schedule, blank);
    else
        assert_refusal(&problem);
}

void fuzz_documents(struct span input)
{
    try_subscription(input);
    try_schedule(input);
}
