#include "subscriptions/format.h"

#include "core/emit.h"
#include "core/event_view.h"
#include "subscriptions/slack/slack.h"

bool format_is_raw(const struct subscription *subscription)
{
    return subscription->format == FORMAT_RAW;
}

bool format_check(const struct subscription *subscription, struct problem *problem)
{
    const struct template *template = subscription->template;
    switch (subscription->format) {
    case FORMAT_SLACK:
        return !template || slack_check(template, problem);
    case FORMAT_TEMPLATE:
        return template || problem_set(problem, 422, "template",
                                       "template is required with this format: the JSON to send.");
    default:
        return !template ||
               problem_set(problem, 422, "format",
                           "A template needs format \"template\" or \"slack\"; set one of those, "
                           "or set template to null.");
    }
}

static void write_envelope(const struct event *event, int collapsed, GString *out)
{
    g_string_append_c(out, '{');
    view_event_head(out, event);
    if (collapsed)
        emit_integer(out, "collapsed", collapsed);
    view_payload(out, event);
    emit_close(out, '}');
}

bool format_render(const struct subscription *subscription, const struct event *event,
                   int collapsed, GString *out, struct problem *problem)
{
    if (subscription->format == FORMAT_ENVELOPE) {
        write_envelope(event, collapsed, out);
        return true;
    }
    size_t start = out->len;
    struct scope scope = {event, collapsed, .reading.payload = event_payload(event),
                          .problem = problem};
    bool rendered = subscription->format == FORMAT_SLACK
                        ? slack_render(subscription->template, &scope, out)
                        : template_render(subscription->template, NULL, &scope, out);
    reading_clear(&scope.reading);
    if (!rendered)
        g_string_truncate(out, start);
    return rendered;
}
