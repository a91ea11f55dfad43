/* Making a subscription, and changing one, from flags. */
#include "app/remote/remote.h"
#include "core/emit.h"
#include "core/event.h"
#include "core/units.h"

#include <string.h>

struct subscribe_flags {
    struct remote_flags remote;
    char *tenant, *name, *description, *types, *filter, *format, *template, *secret, *fallback;
    char *ordering, *fields;
    GString *headers;
    int64_t timeout_ms, collapse_window_ms;
    struct rate rate_limit;
};

#define AT(member) offsetof(struct subscribe_flags, member)

static const struct field subscribe_fields[] = {
    {"types", FIELD_TEXT, AT(types), .max = 64 * KIB, .flags = FIELD_LIST | FIELD_HIDDEN,
     .about = "The types it wants, such as invoice.*,order.#"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .flags = FIELD_HIDDEN,
     .about = "Whose events it gets; * for every tenant's"},
    {"name", FIELD_TEXT, AT(name), .max = 128, .about = "A name to use in place of its id"},
    {"description", FIELD_TEXT, AT(description), .max = 1024, .about = "What it is for"},
    {"filter", FIELD_CUSTOM, AT(filter), .custom = &json_flag,
     .about = "Conditions on the payload, or @FILE"},
    {"format", FIELD_TEXT, AT(format), .max = 64,
     .about = "raw, envelope, cloudevents, slack, template or changes"},
    {"template", FIELD_CUSTOM, AT(template), .flags = FIELD_HIDDEN, .custom = &text_flag,
     .about = "JSON, text for Slack, or @FILE"},
    {"header", FIELD_CUSTOM, AT(headers), .flags = FIELD_LIST, .custom = &headers_flag,
     .about = "'Name: value' for each request; may be repeated"},
    {"secret", FIELD_CUSTOM, AT(secret), .custom = &text_flag,
     .about = "A signing secret of your own, or @FILE; no variable sets it"},
    {"timeout", FIELD_DURATION, AT(timeout_ms), .min = 10, .max = 5 * MINUTE_MS,
     .about = "The deadline for an attempt"},
    {"rate-limit", FIELD_RATE, AT(rate_limit), .about = "Requests to send, such as 10/s"},
    {"ordering", FIELD_TEXT, AT(ordering), .max = 64, .about = "none, key or strict"},
    {"collapse-window", FIELD_DURATION, AT(collapse_window_ms), .min = 100, .max = DAY_MS,
     .about = "For so long, events with one key become one summary"},
    {"fallback", FIELD_TEXT, AT(fallback), .max = 128, .flags = FIELD_HIDDEN,
     .about = "The id or name of a subscription that gets what this one does not complete"},
    {"fields", FIELD_CUSTOM, AT(fields), .flags = FIELD_HIDDEN, .custom = &json_flag,
     .about = "Any other fields of the API, or @FILE"},
    REMOTE_FLAGS,
    {0},
};

static void emit_template(GString *out, const char *template)
{
    if (json_is_valid(span_of_text(template)))
        emit_raw(out, "template", template, strlen(template));
    else
        emit_text(out, "template", template);
}

static bool emit_fallback(GString *out, struct remote *remote, const struct subscribe_flags *flags)
{
    g_autofree char *id = remote_find_subscription(remote, flags->fallback, flags->tenant);
    emit_open(out, "fallback", '{');
    emit_text(out, "subscription", id);
    emit_close(out, '}');
    return id != NULL;
}

/* Finishes the document that `out` has begun. */
static bool emit_rest(GString *out, struct remote *remote, const char *url)
{
    const struct subscribe_flags *flags = (const struct subscribe_flags *)remote->flags;
    if (url)
        emit_text(out, "url", url);
    flags_emit(subscribe_fields, flags, out);
    if (flags->types)
        types_emit(out, flags->types);
    if (flags->template)
        emit_template(out, flags->template);
    if (flags->fallback && !emit_fallback(out, remote, flags))
        return false;
    struct span others = span_of_text(flags->fields);
    others = others.size ? span_trim((struct span){others.data + 1, others.size - 2}) : others;
    if (others.size)
        emit_raw(out, NULL, others.data, others.size);
    emit_close(out, '}');
    return true;
}

static bool subscribe(void *context, char *const *operands, struct problem *problem)
{
    const struct subscribe_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autoptr(GString) document = g_string_new("{");
    if (flags->tenant)
        emit_text(document, "tenant", flags->tenant);
    if (!emit_rest(document, &remote, operands[0]) ||
        !remote_call(&remote, "POST", document->str, "/v1/subscriptions"))
        return false;
    remote_show(&remote, "id");
    if (!flags->remote.json && value_at(remote.answer, "url").data)
        remote_show_key(&remote);
    return true;
}

static bool update(void *context, char *const *operands, struct problem *problem)
{
    const struct subscribe_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autofree char *id = remote_find_subscription(&remote, operands[0], flags->tenant);
    g_autoptr(GString) document = g_string_new("{");
    return id && emit_rest(document, &remote, operands[1]) &&
           remote_call(&remote, "PATCH", document->str, "/v1/subscriptions/%s", id) &&
           remote_show(&remote, NULL);
}

const struct command subscribe_command = {
    .name = "subscribe",
    .operands = "[URL]",
    .summary = "Makes a subscription, and prints its id and secret.",
    .details = "With no URL it is a queue that consumers pull from. With no --types it gets every "
               "type.",
    .examples =
        "postern subscribe https://example.com/hooks --name billing --types 'invoice.*'\n"
        "postern subscribe https://example.com/big --filter '{\"amount\": {\"$gte\": 100}}'\n"
        "postern subscribe https://example.com/rows --fields '{\"batch\": {\"gzip\": true}}'",
    .flags = subscribe_fields,
    .explicit_flag = "secret",
    .size = sizeof(struct subscribe_flags),
    .run = subscribe,
};

const struct command subscriptions_update_command = {
    .name = "subscriptions update",
    .operands = "SUBSCRIPTION [URL]",
    .summary = "Changes the fields that are given.",
    .details = "To restore a field's default, give it as null in --fields.",
    .examples = "postern subscriptions update billing https://example.com/v2/hooks\n"
                "postern subscriptions update billing --timeout 30s --fields '{\"filter\": null}'",
    .flags = subscribe_fields,
    .explicit_flag = "secret",
    .size = sizeof(struct subscribe_flags),
    .run = update,
};
