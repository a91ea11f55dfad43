#include "subscriptions/format.h"

#include "core/emit.h"
#include "core/event_view.h"
#include "core/json.h"
#include "core/patch.h"
#include "subscriptions/slack/slack.h"

bool format_is_binary_cloudevent(const struct subscription *subscription)
{
    return subscription->format == FORMAT_CLOUDEVENTS &&
           subscription->cloudevents_mode == CLOUDEVENTS_BINARY;
}

bool format_is_raw(const struct subscription *subscription)
{
    return (subscription->format == FORMAT_RAW && !subscription->batching) ||
           format_is_binary_cloudevent(subscription);
}

const char *format_content_type(const struct subscription *subscription, const struct event *event)
{
    bool cloudevents = subscription->format == FORMAT_CLOUDEVENTS;
    if (event->members)
        return cloudevents ? CLOUDEVENT_BATCH_TYPE : batching_content_type(subscription->batching);
    if (format_is_raw(subscription))
        return event->content_type;
    return cloudevents ? CLOUDEVENT_TYPE : "application/json";
}

bool format_check(const struct subscription *subscription, struct problem *problem)
{
    const struct template *template = subscription->template;
    if (subscription->cloudevents_mode == CLOUDEVENTS_BINARY &&
        (subscription->format != FORMAT_CLOUDEVENTS || subscription->batching ||
         subscription_is_pull(subscription)))
        return problem_set(problem, 422, "cloudevents_mode",
                           "cloudevents_mode binary needs format cloudevents, a url and no batch.");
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

static void write_head(GString *out, const char *name, const struct event *event)
{
    emit_open(out, name, '{');
    view_event_head(out, event);
    emit_close(out, '}');
}

static bool write_changes(const struct event *event, GString *out, struct problem *problem)
{
    struct span to = event_payload(event);
    struct span from = event->previous ? event_payload(event->previous) : (struct span){0};
    bool comparable = json_is_valid(from);
    g_autoptr(GString) patch = g_string_new(NULL);
    if (!comparable)
        from = span_of_text("null");
    if (!patch_append(patch, from, to))
        return problem_set(problem, 422, "format",
                           "the payload is not JSON, so it has no changes to show");

    g_string_append_c(out, '{');
    write_head(out, "event", event);
    if (comparable)
        write_head(out, "previous", event->previous);
    else
        emit_null(out, "previous");
    emit_raw(out, "from", from.data, from.size);
    emit_raw(out, "to", to.data, to.size);
    emit_raw(out, "patch", patch->str, patch->len);
    emit_close(out, '}');
    return true;
}

bool format_render(const struct subscription *subscription, const struct event *event,
                   int collapsed, GString *out, struct problem *problem)
{
    if (subscription->format == FORMAT_CHANGES)
        return write_changes(event, out, problem);
    if (subscription->format == FORMAT_CLOUDEVENTS) {
        cloudevent_write(event, collapsed, out);
        return true;
    }
    /* In a batch, even a raw payload needs its envelope. */
    if (subscription->format == FORMAT_ENVELOPE || subscription->format == FORMAT_RAW) {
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
