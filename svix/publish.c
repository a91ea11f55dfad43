/* Taking messages in. Only the members around the payload are ever made into a tree. */
#include "core/crypto.h"
#include "core/emit.h"
#include "core/json.h"
#include "delivery/admission.h"
#include "delivery/intake.h"
#include "delivery/roster.h"
#include "gateway/draft.h"
#include "subscriptions/channels.h"
#include "svix/applications.h"
#include "svix/sieve.h"
#include "svix/svix.h"
#include "svix/translate.h"

#include <string.h>
#include <xxhash.h>

#define AT(member) offsetof(struct message_in, member)

/* What some SDKs send when their user has asked for nothing. */
enum { USUAL_RETENTION_DAYS = 90 };

struct message_in {
    struct draft draft;
    char **channels, **tags;
    json_t *application, *raw_payload;
    int64_t retention_days, retention_hours;
};

struct publication {
    struct operation operation;
    struct event *event;
    bool unknown; /* the roster has no such application */
    json_t *application;
    bool with_content;
};

static const struct field header_fields[] = {
    {"content-type", FIELD_TEXT, AT(draft.content_type), .max = 256,
     .about = "the content type to send it with"},
    {0},
};

static const struct field parameter_fields[] = {
    {"rawPayload", FIELD_CUSTOM, AT(raw_payload), .custom = &any_json_field,
     .about = "text to send in place of payload", .shape = "string"},
    {"headers", FIELD_OBJECT, 0, .members = header_fields,
     .about = "of these, only the content type is kept"},
    {0},
};

/* And `payload`, which is kept as written. */
static const struct field message_fields[] = {
    {"eventType", FIELD_TEXT, AT(draft.type), .max = TYPE_MAX, .flags = FIELD_REQUIRED,
     .check = draft_type_check, .about = "say what happened, such as invoice.paid"},
    {"eventId", FIELD_TEXT, AT(draft.key), .max = KEY_MAX,
     .about = "your own name for it, which no other message may have within a day"},
    {"channels", FIELD_CUSTOM, AT(channels), .custom = &labels_field,
     .about = "endpoints that have channels get it only if they share one of these"},
    {"tags", FIELD_CUSTOM, AT(tags), .custom = &labels_field, .about = "labels to search by"},
    {"deliverAt", FIELD_TIME, AT(draft.deliver_ms), .about = "when to deliver it"},
    {"application", FIELD_CUSTOM, AT(application), .custom = &any_json_field,
     .about = "the application to make, if the one in the path does not exist",
     .shape = "SvixApplicationInput"},
    {"transformationsParams", FIELD_OBJECT, 0, .members = parameter_fields,
     .about = "for a payload that is not JSON"},
    {"payloadRetentionPeriod", FIELD_INTEGER, AT(retention_days), .min = 1, .max = 36500,
     .about = "in days: 90, which leaves it to the gateway, or the gateway's own"},
    {"payloadRetentionHours", FIELD_INTEGER, AT(retention_hours), .min = 1, .max = 876000,
     .about = "only the gateway's own"},
    {0},
};

static const struct field query_fields[] = {CONTENT_FIELD, {0}};

static bool check_retention(const struct message_in *input, int64_t retention_ms,
                            struct problem *problem)
{
    const char *name = NULL;
    char text[UNIT_TEXT_SIZE];
    if (input->retention_hours && input->retention_hours * HOUR_MS != retention_ms)
        name = "payloadRetentionHours";
    else if (input->retention_days && input->retention_days != USUAL_RETENTION_DAYS &&
             input->retention_days * DAY_MS != retention_ms)
        name = "payloadRetentionPeriod";
    return !name ||
           problem_set(problem, 422, name,
                       "%s cannot differ from the gateway's --retention of %s; leave it out.", name,
                       duration_format(retention_ms, text));
}

static bool choose_payload(const struct message_in *input, struct span *payload,
                           struct problem *problem)
{
    const json_t *raw = input->raw_payload;
    if (raw && !json_is_string(raw))
        return problem_set(problem, 422, "transformationsParams.rawPayload",
                           "transformationsParams.rawPayload must be a string.");
    if (raw)
        *payload = (struct span){json_string_value(raw), json_string_length(raw)};
    return payload->data || problem_set(problem, 422, "payload", "payload is required.");
}

/* Unlike an endpoint's, a message's empty list can mean only one thing. */
static void drop_if_empty(json_t *document, const char *name)
{
    const json_t *list = json_object_get(document, name);
    if (json_is_array(list) && json_array_size(list) == 0)
        json_object_del(document, name);
}

static void add_labels(struct draft *draft, const char *name, char *const *labels)
{
    if (!labels)
        return;
    json_t *array = json_array();
    for (; *labels; labels++)
        json_array_append_new(array, json_string(*labels));
    if (!draft->attributes)
        draft->attributes = json_object();
    json_object_set_new(draft->attributes, name, array);
}

/*
 * An eventId takes the place of the idempotency key, which goes into the fingerprint instead. So a
 * retry gets the first message, and any other request with that eventId conflicts with it.
 */
static struct event *make_event(struct message_in *input, struct span payload,
                                struct problem *problem)
{
    struct draft *draft = &input->draft;
    g_autofree char *request_key = NULL;
    if (draft->key) {
        request_key = draft->idempotency_key ? draft->idempotency_key : random_token("");
        draft->idempotency_key = g_strconcat("eventId:", draft->key, NULL);
    }
    g_autoptr(GString) traits = g_string_new(request_key);
    emit_texts(traits, NULL, input->channels);
    emit_texts(traits, NULL, input->tags);

    add_labels(draft, "channels", input->channels);
    add_labels(draft, "tags", input->tags);
    char *bytes = payload.size ? g_memdup2(payload.data, payload.size) : g_strdup("");
    struct event *event = draft_finish(draft, bytes, payload.size, clock_wall_ms(), problem);
    if (event && event->idempotency_key)
        event->fingerprint =
            (int64_t)XXH3_64bits_withSeed(traits->str, traits->len, (uint64_t)event->fingerprint);
    return event;
}

static bool find_application(struct publication *publication, const struct request *request,
                             struct draft *draft)
{
    struct operation *operation = &publication->operation;
    g_autofree char *name = ask_name_in(request, 0);
    const char *id = roster_resolve(operation->engine->roster, name);
    publication->unknown = !id;
    draft->tenant = g_strdup(id ? id : name);
    return actor_sees(operation->actor, draft->tenant) ||
           ask_refuse_missing(&operation->answer.problem, "application");
}

static bool read_request(struct publication *publication, const struct request *request,
                         struct message_in *input)
{
    struct operation *operation = &publication->operation;
    struct problem *problem = &operation->answer.problem;
    struct ask_query query = {0};
    if (!request_lax_query(request, query_fields, &query, problem))
        return translate_place(problem, "query");
    if (!find_application(publication, request, &input->draft) ||
        !draft_read_headers(&input->draft, request, problem))
        return false;
    draft_read_trace(&input->draft, request);
    g_clear_pointer(&input->draft.content_type, g_free);

    struct span payload = {0};
    json_auto_t *document =
        json_parse_document(request_body(request), "payload", &payload, problem);
    drop_if_empty(document, "channels");
    drop_if_empty(document, "tags");
    if (!document || !fields_parse(message_fields, input, document, problem) ||
        !check_retention(input, operation->engine->options.retention_ms, problem) ||
        !choose_payload(input, &payload, problem))
        return false;
    if (!input->draft.content_type)
        input->draft.content_type = g_strdup("application/json");
    publication->with_content = query.with_content;
    publication->application = json_deep_copy(input->application);
    publication->event = make_event(input, payload, problem);
    return publication->event != NULL;
}

static void answer_with(struct publication *publication, const struct event *event)
{
    GString *out = answer_start(&publication->operation.answer, 202);
    emit_open(out, NULL, '{');
    svix_view_message(out, event, publication->with_content);
    emit_close(out, '}');
}

/* An earlier request may have made it since the roster was asked. */
static bool ensure_application(struct publication *publication)
{
    struct operation *operation = &publication->operation;
    struct event *event = publication->event;
    g_auto(tenant_t) application = {0};
    return tenant_load(operation->journal.store, event->tenant, &application) ||
           application_make_implied(operation, event->tenant, publication->application,
                                    &application);
}

static void publication_run(struct operation *operation)
{
    struct publication *publication = (struct publication *)operation;
    struct problem *problem = &operation->answer.problem;
    bool repeat = false;
    size_t conflict = 0;
    if (publication->unknown && !ensure_application(publication))
        return;
    if (!intake_publish(&operation->journal, &publication->event, 1, &repeat, &conflict, problem) &&
        problem->status == 409 && publication->event->key)
        problem_set(problem, 409, "eventId", "A message of the last day has this eventId already.");
    if (!repeat || problem->status)
        return;
    g_autoptr(event_t) first =
        operation_event(operation, publication->event->id, publication->with_content);
    if (first)
        answer_with(publication, first);
}

static void publication_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    struct publication *publication = (struct publication *)operation;
    if (!operation->answer.problem.status && !operation->answer.status)
        answer_with(publication, publication->event);
}

static void publication_clear(struct operation *operation)
{
    event_unref(((struct publication *)operation)->event);
    json_decref(((struct publication *)operation)->application);
}

static void reply(void *request, struct answer *answer)
{
    translate_problem(&answer->problem, "type", "eventType");
    translate_problem(&answer->problem, "deliver_at", "deliverAt");
    request_answer(request, answer);
}

static void publish(struct request *request, void *context)
{
    static const struct operation_kind kind = {sizeof(struct publication), ON_WRITER,
                                               publication_run, .done = publication_done,
                                               .clear = publication_clear};
    struct engine *engine = context;
    struct publication *publication = operation_new(engine, &kind, reply, request);
    operation_act_for(&publication->operation, request_actor(request));

    struct message_in input = {0};
    bool valid = read_request(publication, request, &input);
    fields_clear(message_fields, &input);
    draft_clear(&input.draft);
    g_free(request_take_body(request, &(size_t){0}));
    if (valid)
        admission_submit(engine->admission, &publication->operation, &publication->event, 1);
    else
        operation_submit_if(&publication->operation, false);
}

const struct route svix_publish_routes[] = {
    {"POST", "/api/v1/app/{}/msg", publish, BODY_PAYLOAD, .need = NEED_PUBLISH,
     .open_to = TO_TENANT, TAKES(query_fields, message_fields)},
    {0},
};
