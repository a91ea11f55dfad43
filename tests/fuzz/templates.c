/* The input is a line with a template, and then a payload. Each format renders it. */
#include "subscriptions/format.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

static void check_rendering(const char *fields, const struct event *event)
{
    g_autoptr(subscription_t) subscription = read_subscription(span_of_text(fields));
    if (!subscription)
        return;
    for (int collapsed = 0; collapsed <= 2; collapsed += 2) {
        g_autoptr(GString) body = g_string_new(NULL);
        struct problem problem = {0};
        if (format_render(subscription, event, collapsed, body, &problem))
            assert_json(span_of_string(body));
        else
            g_assert_true(body->len == 0 && problem.detail[0]);

        /* Without a template, a mention could only have come from the data. */
        if (subscription->format == FORMAT_SLACK && !subscription->template)
            g_assert_true(!strstr(body->str, "<!") && !strstr(body->str, "<@"));
    }
}

void fuzz_templates(struct span input)
{
    g_autofree char *template = take_text(&input);
    g_autoptr(event_t) event = sample_event(input);
    check_rendering("{\"format\": \"slack\"}", event);
    check_rendering("{\"format\": \"envelope\"}", event);
    for (const char **format = (const char *[]){"template", "slack", NULL}; *format; format++) {
        g_autofree char *fields =
            g_strdup_printf("{\"format\": \"%s\", \"template\": %s}", *format, template);
        check_rendering(fields, event);
    }
}
