#include "admin/preview.h"

#include "admin/actions.h"
#include "admin/call.h"
#include "admin/judgement.h"
#include "core/emit.h"
#include "core/json.h"
#include "subscriptions/format.h"

#include <string.h>

#define AT(member) offsetof(struct preview, member)

struct preview {
    struct operation operation;
    struct span body; /* the request's, which lasts until it is answered */
    int64_t subscription;
    int64_t event;
    int64_t collapsed;
    char *type;
    char *key;
    char *payload;
};

static bool payload_parse(void *slot, const json_t *quoted, const char *name,
                          struct problem *problem)
{
    g_free(*(char **)slot);
    *(char **)slot = g_strdup(json_string_value(quoted));
    return *(char **)slot || problem_set(problem, 422, name, "payload is nested too deeply.");
}

static void payload_clear(void *slot)
{
    g_free(g_steal_pointer((char **)slot));
}

static const struct field_custom payload_field = {payload_parse, .clear = payload_clear,
                                                  .shape = "any"};

/* Any other member of the request is a subscription's. */
const struct field preview_fields[] = {
    {"subscription", FIELD_ID, AT(subscription), .prefix = ID_SUBSCRIPTION,
     .about = "a stored subscription, to which the other fields are trial changes"},
    {"event", FIELD_ID, AT(event), .prefix = ID_EVENT,
     .about = "a stored event to try, in place of a sample"},
    {"type", FIELD_TEXT, AT(type), .max = TYPE_MAX, .check = type_check,
     .about = "the sample's type"},
    {"key", FIELD_TEXT, AT(key), .max = KEY_MAX, .about = "the sample's key"},
    {"payload", FIELD_CUSTOM, AT(payload), .custom = &payload_field,
     .about = "the sample's payload"},
    {"collapsed", FIELD_INTEGER, AT(collapsed), .max = INT_MAX,
     .about = "how many other events to pretend that it stands for"},
    {0},
};

static bool take_own_fields(struct preview *preview, json_t *document, struct problem *problem)
{
    json_auto_t *own = json_object();
    const char *name;
    json_t *value;
    json_object_foreach(document, name, value)
        for (const struct field *field = preview_fields; field->name; field++)
            if (g_ascii_strcasecmp(field->name, name) == 0)
                json_object_set(own, name, value);
    json_object_foreach(own, name, value)
        json_object_del(document, name);

    if (!fields_parse(preview_fields, preview, own, problem))
        return false;
    if (preview->event ? preview->payload || preview->type || preview->key : !preview->payload)
        return problem_set(problem, 422, "event",
                           "Give either event, the id of a stored one, or a sample: payload, with "
                           "type and key if you like.");
    return true;
}

static struct event *sample_event(const struct preview *preview, const char *tenant)
{
    struct event *event = event_new();
    event->created_ms = preview->operation.journal.now_ms;
    event->id = id_floor(event->created_ms);
    event->tenant = g_strdup(strcmp(tenant, EVERY_TENANT) == 0 ? DEFAULT_TENANT : tenant);
    event->type = g_strdup(preview->type ? preview->type : "sample");
    event->key = g_strdup(preview->key);
    event->content_type = g_strdup("application/json");
    event_set_payload(event, span_of_text(preview->payload));
    return event;
}

/* It is rendered whether or not it matches, so that a template can be tried on any event. */
static void write_body(const struct preview *preview, const struct subscription *subscription,
                       const struct event *event, GString *out)
{
    struct problem problem = {0};
    g_autoptr(GString) body = g_string_new(NULL);
    if (!format_is_raw(subscription) &&
        format_render(subscription, event, (int)preview->collapsed, body, &problem))
        emit_raw(out, "body", body->str, body->len);
    else
        emit_null(out, "body");
    emit_text(out, "error", problem.status ? problem.detail : NULL);
}

static void write_preview(struct preview *preview, const struct subscription *subscription,
                          const struct event *event)
{
    g_auto(reading_t) reading = {.payload = event_payload(event)};
    g_autoptr(GString) detail = g_string_new(NULL);
    struct judgement judgement = {.detail = detail};
    judgement_make(&judgement, subscription, event, !preview->event && !preview->type, &reading);

    GString *out = answer_start(&preview->operation.answer, 200);
    emit_open(out, NULL, '{');
    judgement_emit(&judgement, out);
    write_body(preview, subscription, event, out);
    emit_close(out, '}');
}

static void preview_run(struct operation *operation)
{
    static const char *const quoted[] = {SUBSCRIPTION_SCRIPTS, "payload", NULL};
    struct preview *preview = (struct preview *)operation;
    struct problem *problem = &operation->answer.problem;
    json_auto_t *document = json_parse_quoting(preview->body, quoted, problem);
    if (!document || !take_own_fields(preview, document, problem))
        return;

    g_autoptr(subscription_t) subscription =
        preview->subscription ? operation_subscription(operation, preview->subscription)
                              : action_draft_subscription(operation);
    if (!subscription ||
        !subscription_merge(subscription, document,
                            operation->engine->options.transport.allowed_networks,
                            operation->journal.now_ms, problem) ||
        !actor_may_name(operation->actor, subscription->tenant, problem))
        return;
    g_autoptr(event_t) event = preview->event ? operation_event(operation, preview->event, true)
                                              : sample_event(preview, subscription->tenant);
    if (!event || !call_require_payload(operation, event))
        return;

    /* A draft that names no tenant is meant for the event's. */
    if (!preview->subscription && !json_object_get(document, "tenant")) {
        g_free(subscription->tenant);
        subscription->tenant = g_strdup(event->tenant);
    }
    write_preview(preview, subscription, event);
}

static void preview_clear(struct operation *operation)
{
    fields_clear(preview_fields, operation);
}

void preview_subscription(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct preview), ON_SEARCHER, preview_run,
                                               .clear = preview_clear};
    struct preview *preview = operation_new(engine, &kind, request_answer, request);
    preview->body = request_body(request);
    operation_submit_if(&preview->operation,
                        request_query(request, NULL, NULL, &preview->operation.answer.problem));
}
