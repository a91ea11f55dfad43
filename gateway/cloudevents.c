#include "gateway/cloudevents.h"

#include "core/attributes.h"
#include "core/crypto.h"
#include "core/json.h"
#include "core/text.h"
#include "gateway/batch.h"
#include "http/headers.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#define FAMILY "application/cloudevents"
#define HEADER_PREFIX "ce-"

/* A CloudEvent's context, on its way from the request to a draft. */
struct context {
    json_t *attributes;
    struct problem *problem;
};

enum content_mode content_mode_of(const struct request *request)
{
    const char *type = request_header(request, "Content-Type");
    if (type && g_ascii_strncasecmp(type, FAMILY, strlen(FAMILY)) == 0)
        return type[strlen(FAMILY)] == '-' ? MODE_BATCHED : MODE_STRUCTURED;
    return request_header(request, HEADER_PREFIX "specversion") ? MODE_BINARY : MODE_NATIVE;
}

static bool add_attribute(struct context *context, const char *written, json_t *value)
{
    g_autofree char *name = g_ascii_strdown(written, -1);
    json_int_t number = json_integer_value(value);
    const char *complaint = NULL;
    if (!attribute_name_is_standard(name))
        complaint = "may have only letters and digits in its name";
    else if (json_object_get(context->attributes, name))
        complaint = "is given twice";
    else if (!json_is_string(value) && !json_is_boolean(value) &&
             !(json_is_integer(value) && number >= INT32_MIN && number <= INT32_MAX))
        complaint = "must be a string, a boolean or a whole number of 32 bits";
    if (complaint)
        return problem_set(context->problem, 422, name, "The attribute \"%.64s\" %s.", name,
                           complaint);
    json_object_set(context->attributes, name, value);
    return true;
}

/* Earlier versions of the binding had senders quote a value instead of escaping it. */
static char *unquote(const char *value)
{
    struct span text = span_trim(span_of_text(value));
    if (text.size < 2 || text.data[0] != '"' || text.data[text.size - 1] != '"')
        return g_strndup(text.data, text.size);
    GString *plain = g_string_new(NULL);
    for (size_t i = 1; i < text.size - 1; i++)
        g_string_append_c(plain, text.data[text.data[i] == '\\' ? ++i : i]);
    return g_string_free(plain, FALSE);
}

static bool take_header(void *data, const char *name, const char *value)
{
    struct context *context = data;
    if (g_ascii_strncasecmp(name, HEADER_PREFIX, strlen(HEADER_PREFIX)) != 0)
        return true;
    /* Several SDKs escape nothing, and a value such as "100%" can only have come from those. */
    g_autofree char *written = unquote(value);
    g_autofree char *decoded = g_uri_unescape_string(written, NULL);
    json_auto_t *text = json_string(decoded ? decoded : written);
    return text ? add_attribute(context, name + strlen(HEADER_PREFIX), text)
                : problem_set(context->problem, 422, name,
                              "%.64s is not UTF-8 once its %% escapes are decoded.", name);
}

static const char *text_of(const struct context *context, const char *name)
{
    return json_string_value(json_object_get(context->attributes, name));
}

static bool check_required(const struct context *context)
{
    static const char *const required[] = {"specversion", "id", "source", "type", NULL};
    for (const char *const *name = required; *name; name++)
        if (!text_of(context, *name))
            return problem_set(context->problem, 422, *name,
                               "A CloudEvent must have the attribute \"%s\", as a string.", *name);
    return strcmp(text_of(context, "specversion"), "1.0") == 0 ||
           problem_set(context->problem, 422, "specversion", "specversion must be \"1.0\".");
}

/* An event has fields of its own for these, so they leave the attributes. */
static bool move_to_draft(struct context *context, struct draft *draft)
{
    g_autofree char *asked = g_steal_pointer(&draft->type);
    for (const struct field *field = draft_context_fields; field->name; field++) {
        json_t *value = json_object_get(context->attributes, field->name);
        json_auto_t *one = json_pack("{sO*}", field->name, value);
        if (!fields_merge(field, draft, one, FOR_USER, context->problem))
            return false;
        json_object_del(context->attributes, field->name);
    }
    json_object_del(context->attributes, "specversion");
    return !asked || g_strcmp0(asked, draft->type) == 0 ||
           problem_set(context->problem, 422, "type",
                       "A CloudEvent has its own type; leave type out of the query.");
}

/* Stored, so it must never change. */
static char *idempotency_key_of(const struct context *context)
{
    g_autofree char *both =
        g_strconcat(text_of(context, "source"), "\n", text_of(context, "id"), NULL);
    XXH128_hash_t hash = XXH3_128bits(both, strlen(both));
    return g_strdup_printf("cloudevent-%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static bool fill_draft(struct context *context, struct draft *draft)
{
    if (!check_required(context) || !move_to_draft(context, draft) ||
        !attributes_check(context->attributes, context->problem))
        return false;
    const char *key = text_of(context, "partitionkey");
    key = key && *key ? key : text_of(context, "subject");
    struct span trimmed = span_trim(span_of_text(key));
    if (!draft->key && trimmed.size && trimmed.size <= KEY_MAX)
        draft->key = g_strndup(trimmed.data, trimmed.size);
    g_free(draft->idempotency_key);
    draft->idempotency_key = idempotency_key_of(context);

    /* The event's own trace outranks the request's, which is all that the draft has so far. */
    if (draft->attributes && !text_of(context, TRACE_PARENT))
        json_object_update(context->attributes, draft->attributes);
    json_decref(draft->attributes);
    draft->attributes = json_incref(context->attributes);
    return true;
}

/* Takes the payload. A repeat may come in another mode, which spells the content type anew. */
static struct event *finish(struct draft *draft, char *payload, size_t size,
                            struct problem *problem)
{
    struct event *event = draft_finish(draft, payload, size, clock_wall_ms(), problem);
    if (event)
        event->fingerprint = (int64_t)XXH3_64bits_withSeed(
            payload, size, XXH3_64bits(event->type, strlen(event->type)));
    return event;
}

static struct event *read_binary(struct request *request, struct draft *draft,
                                 struct problem *problem)
{
    json_auto_t *attributes = json_object();
    struct context context = {attributes, problem};
    if (!request_visit_headers(request, take_header, &context))
        return NULL;
    if (draft->content_type)
        json_object_del(attributes, "datacontenttype");
    if (!fill_draft(&context, draft))
        return NULL;
    size_t size = 0;
    char *payload = request_take_body(request, &size);
    return finish(draft, payload, size, problem);
}

/* The bytes that `data` or `data_base64` stands for. NULL with a problem. */
static GString *decode_data(struct draft *draft, struct span data, const json_t *encoded,
                            struct problem *problem)
{
    if (encoded && !json_is_null(encoded)) {
        g_autoptr(GBytes) bytes =
            json_is_string(encoded) ? base64_decode(json_string_value(encoded)) : NULL;
        if (data.data && !text_is(data, "null"))
            problem_set(problem, 422, "data", "Give data or data_base64, not both.");
        else if (!bytes)
            problem_set(problem, 422, "data_base64", "data_base64 must be a string in base64.");
        else
            return g_string_new_len(span_of_bytes(bytes).data, (gssize)span_of_bytes(bytes).size);
        return NULL;
    }
    if (!data.data)
        return g_string_new(NULL);
    if (!draft->content_type)
        draft->content_type = g_strdup("application/json");
    if (data.data[0] != '"' || media_type_is_json(draft->content_type))
        return g_string_new_len(data.data, (gssize)data.size);
    GString *text = g_string_sized_new(data.size);
    json_append_text(text, data);
    return text;
}

static struct event *read_structured(struct span text, struct draft *draft, struct problem *problem)
{
    struct span data;
    json_auto_t *document = json_parse_document(text, "data", &data, problem);
    if (!document)
        return NULL;
    json_auto_t *attributes = json_object();
    struct context context = {attributes, problem};
    const char *name;
    json_t *value;
    json_object_foreach(document, name, value)
        if (!json_is_null(value) && strcmp(name, "data_base64") != 0 &&
            !add_attribute(&context, name, value))
            return NULL;

    g_clear_pointer(&draft->content_type, g_free);
    GString *payload =
        fill_draft(&context, draft)
            ? decode_data(draft, data, json_object_get(document, "data_base64"), problem)
            : NULL;
    size_t size = payload ? payload->len : 0;
    return payload ? finish(draft, g_string_free(payload, FALSE), size, problem) : NULL;
}

static bool require_json(const struct draft *draft, struct problem *problem)
{
    return media_type_is_json(draft->content_type) ||
           problem_set(problem, 415, "Content-Type",
                       "Send CloudEvents as " FAMILY "+json, as " FAMILY
                       "-batch+json, or in the binary mode.");
}

struct event *cloudevent_read(struct request *request, enum content_mode mode, struct draft *draft,
                              struct problem *problem)
{
    if (!draft_read_request(draft, request, draft_option_fields, problem))
        return NULL;
    if (mode == MODE_BINARY)
        return read_binary(request, draft, problem);
    struct event *event = require_json(draft, problem)
                              ? read_structured(request_body(request), draft, problem)
                              : NULL;
    size_t size = 0;
    g_free(request_take_body(request, &size));
    return event;
}

bool cloudevents_blame(size_t index, struct problem *problem)
{
    g_autofree char *cause = g_strdup(problem->detail);
    g_snprintf(problem->detail, sizeof problem->detail, "Event %zu: %s", index + 1, cause);
    return false;
}

static bool check_batch(struct request *request, struct problem *problem)
{
    struct draft draft = {0};
    struct span body = span_trim(request_body(request));
    bool valid = draft_read_request(&draft, request, draft_option_fields, problem) &&
                 require_json(&draft, problem) &&
                 (!draft.wait_ms ||
                  problem_set(problem, 422, "wait", "wait is for one event, and not a batch.")) &&
                 ((json_is_valid(body) && body.data[0] == '[') ||
                  problem_set(problem, 400, NULL, "A batch of CloudEvents must be a JSON array."));
    draft_clear(&draft);
    return valid;
}

bool cloudevents_read_batch(struct request *request, size_t payload_max, GPtrArray *events,
                            struct problem *problem)
{
    if (!check_batch(request, problem))
        return false;
    for (struct span item = {0}; json_next_element(request_body(request), &item);) {
        if (!batch_has_room(events, problem))
            return false;
        struct draft draft = {0};
        g_autoptr(event_t) event = draft_read_request(&draft, request, draft_option_fields, problem)
                                       ? read_structured(item, &draft, problem)
                                       : NULL;
        draft_clear(&draft);
        if (!event || !batch_payload_fits(event->payload_size, payload_max, problem))
            return cloudevents_blame(events->len, problem);
        g_ptr_array_add(events, g_steal_pointer(&event));
    }
    return true;
}
