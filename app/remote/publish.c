/* Publishing one event. */
#include "app/remote/remote.h"
#include "core/event.h"

struct publish_flags {
    struct remote_flags remote;
    char *tenant, *key, *idempotency_key, *content_type;
    int priority;
    int64_t delay_ms, deliver_ms, ttl_ms, wait_ms;
};

#define AT(member) offsetof(struct publish_flags, member)

static const char *const priorities[] = {"", "high", "normal", "low", NULL};

static const struct field publish_fields[] = {
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Whose event it is"},
    {"key", FIELD_TEXT, AT(key), .max = KEY_MAX,
     .about = "What it is about, such as an order's id"},
    {"priority", FIELD_CHOICE, AT(priority), .choices = priorities, .about = "high, normal or low"},
    {"delay", FIELD_DURATION, AT(delay_ms), .max = 366 * DAY_MS, .about = "Hold it for this long"},
    {"deliver-at", FIELD_TIME, AT(deliver_ms), .about = "Hold it until 2030-01-31T09:00:00Z, say"},
    {"ttl", FIELD_DURATION, AT(ttl_ms), .min = 1, .max = 366 * DAY_MS,
     .about = "How long it is worth delivering"},
    {"wait", FIELD_DURATION, AT(wait_ms), .max = 5 * MINUTE_MS,
     .about = "Wait this long for the subscribers, and fail unless they complete it"},
    {"idempotency-key", FIELD_TEXT, AT(idempotency_key), .max = KEY_MAX, .flags = FIELD_HIDDEN,
     .about = "Makes the command safe to repeat"},
    {"content-type", FIELD_TEXT, AT(content_type), .max = 256, .flags = FIELD_HIDDEN,
     .about = "For a payload that is not JSON"},
    REMOTE_FLAGS,
    {0},
};

static bool publish(void *context, char *const *operands, struct problem *problem)
{
    const struct publish_flags *flags = context;
    g_autoptr(GBytes) payload = argument_read(operands[1] ? operands[1] : "{}", problem);
    if (!payload)
        return false;
    if (!flags->content_type && !json_is_valid(span_trim(span_of_bytes(payload))))
        return problem_set(problem, 422, NULL,
                           "The payload is not JSON in UTF-8. Quote it for the shell, name a file "
                           "as @FILE, or give its --content-type.");

    g_autoptr(GString) path = g_string_new("/v1/events");
    query_append(path, "type", operands[0]);
    flags_append_query(publish_fields, flags, path);
    g_autofree char *header = flags->idempotency_key
                                  ? g_strconcat("Idempotency-Key: ", flags->idempotency_key, NULL)
                                  : NULL;
    struct client_call call = {path->str,
                               "POST",
                               flags->content_type,
                               span_of_bytes(payload),
                               header,
                               .wait_ms = flags->wait_ms};
    g_auto(remote_t) remote = {context, .problem = problem};
    return remote_ask(&remote, &call) && remote_show_outcome(&remote, flags->wait_ms);
}

const struct command publish_command = {
    .name = "publish",
    .operands = "TYPE [PAYLOAD]",
    .summary = "Publishes an event, and prints its id.",
    .details = "PAYLOAD is the text itself, @FILE, or - for standard input. It is {} by default, "
               "and is sent byte for byte.",
    .examples = "postern publish invoice.paid '{\"invoice\": 1042}' --tenant acme\n"
                "postern publish user.signed_up @user.json --wait 5s\n"
                "postern publish report.ready - --content-type text/csv < report.csv",
    .flags = publish_fields,
    .size = sizeof(struct publish_flags),
    .run = publish,
};
