#include "gateway/draft.h"

#include "core/attributes.h"
#include "gateway/wait.h"
#include "http/headers.h"

#include <string.h>
#include <xxhash.h>

#define AT(member) offsetof(struct draft, member)
#define DELAY_MAX_MS (366 * DAY_MS)

enum { HOPS_MAX = 8 };

static const char *const encoding_names[] = {"json", "text", "base64", NULL};

const char *draft_type_check(const char *text)
{
    return g_str_has_prefix(text, OWN_TYPE_PREFIX)
               ? "cannot start with \"postern.\", which is kept for the gateway's own notices"
               : type_check(text);
}

/* clang-format off */
#define TYPE_FIELD                                                                                 \
    {"type", FIELD_TEXT, AT(type), .max = TYPE_MAX, .flags = FIELD_REQUIRED,                       \
     .check = draft_type_check, .about = "say what happened, as in type=invoice.paid"}
#define OPTION_FIELDS                                                                              \
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .check = tenant_check,                   \
     .about = "whose event it is; the token's tenant or `default`, if left out"},                  \
    {"key", FIELD_TEXT, AT(key), .max = KEY_MAX,                                                   \
     .about = "what it is about, for ordering, changes and search"},                               \
    {"priority", FIELD_CHOICE, AT(priority), .choices = priority_names,                            \
     .about = "its place in each subscription's queue"},                                           \
    {"deliver_at", FIELD_TIME, AT(deliver_ms), .about = "when to deliver it"},                     \
    {"delay", FIELD_DURATION, AT(delay_ms), .max = DELAY_MAX_MS,                                   \
     .about = "how long to hold it, in place of `deliver_at`"},                                    \
    {"ttl", FIELD_DURATION, AT(ttl_ms), .min = 1, .max = DELAY_MAX_MS,                             \
     .about = "how long it is worth delivering"}
#define WAIT_FIELD                                                                                 \
    {"wait", FIELD_DURATION, AT(wait_ms), .max = WAIT_MAX_MS,                                      \
     .about = "how long to hold the answer, for the deliveries to end"}
/* clang-format on */

const struct field draft_query_fields[] = {
    TYPE_FIELD,
    OPTION_FIELDS,
    WAIT_FIELD,
    {0},
};

const struct field draft_option_fields[] = {
    {"type", FIELD_TEXT, AT(type), .max = TYPE_MAX, .about = "If given, the CloudEvent's own"},
    OPTION_FIELDS,
    WAIT_FIELD,
    {0},
};

const struct field draft_context_fields[] = {
    TYPE_FIELD,
    {"datacontenttype", FIELD_TEXT, AT(content_type), .max = 256, .about = "The type of the data"},
    {0},
};

const struct field draft_line_fields[] = {
    TYPE_FIELD,
    OPTION_FIELDS,
    {"idempotency_key", FIELD_TEXT, AT(idempotency_key), .max = KEY_MAX,
     .about = "a repeat within a day gets the first event"},
    {"content_type", FIELD_TEXT, AT(content_type), .max = 256,
     .about = "the payload's content type"},
    {"payload_encoding", FIELD_CHOICE, AT(encoding), .choices = encoding_names,
     .about = "`text` or `base64`, if `payload` is a string that stands for other bytes"},
    {"attributes", FIELD_CUSTOM, AT(attributes), .custom = &attributes_field,
     .about = "CloudEvents attributes, traceparent and the like, as an export has them"},
    {0},
};

const struct field draft_header_fields[] = {
    {"Idempotency-Key", FIELD_TEXT, AT(idempotency_key), .max = KEY_MAX},
    {"Content-Type", FIELD_TEXT, AT(content_type), .max = 256},
    {"Postern-Hops", FIELD_INTEGER, AT(hops), .max = 1000},
    {0},
};

static bool join_trace_state(void *joined, const char *name, const char *value)
{
    GString *state = joined;
    if (*value && g_ascii_strcasecmp(name, TRACE_STATE) == 0)
        g_string_append_printf(state, "%s%s", state->len ? "," : "", value);
    return true;
}

void draft_read_trace(struct draft *draft, const struct request *request)
{
    const char *header = request_header(request, TRACE_PARENT);
    g_autofree char *parent = header ? g_strstrip(g_strdup(header)) : NULL;
    if (!trace_parent_is_valid(parent) || json_object_get(draft->attributes, TRACE_PARENT))
        return;
    if (!draft->attributes)
        draft->attributes = json_object();
    json_object_set_new(draft->attributes, TRACE_PARENT, json_string(parent));
    g_autoptr(GString) state = g_string_new(NULL);
    request_visit_headers(request, join_trace_state, state);
    if (trace_state_is_valid(g_strdelimit(state->str, "\t", ' ')))
        json_object_set_new(draft->attributes, TRACE_STATE, json_string(state->str));
}

bool draft_read_headers(struct draft *draft, const struct request *request, struct problem *problem)
{
    for (const struct field *field = draft_header_fields; field->name; field++) {
        const char *value = request_header(request, field->name);
        if (value && !fields_set(field, draft, field->name, value, problem))
            return false;
    }
    return true;
}

bool draft_read_request(struct draft *draft, const struct request *request,
                        const struct field *fields, struct problem *problem)
{
    draft_read_trace(draft, request);
    return request_query(request, fields, draft, problem) &&
           draft_read_headers(draft, request, problem) &&
           wait_read_preference(request, &draft->wait_ms, problem) &&
           actor_confine(request_actor(request), &draft->tenant, problem);
}

void draft_clear(struct draft *draft)
{
    fields_clear(draft_line_fields, draft);
}

static uint64_t mix(uint64_t hash, struct span bytes)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
}

/* Tells a repeated request from another under the same key. Stored, so it must never change. */
static int64_t fingerprint_of(const struct draft *draft, const struct event *event)
{
    int64_t numbers[] = {GINT64_TO_LE(draft->priority), GINT64_TO_LE(draft->deliver_ms),
                         GINT64_TO_LE(draft->delay_ms), GINT64_TO_LE(draft->ttl_ms)};
    uint64_t hash = mix(0, (struct span){(const char *)numbers, sizeof numbers});
    hash = mix(hash, span_of_text(event->type));
    hash = mix(hash, span_of_text(event->key));
    hash = mix(hash, span_of_text(event->content_type));
    return (int64_t)mix(hash, event_payload(event));
}

static bool check(const struct draft *draft, int64_t now_ms, struct problem *problem)
{
    if (draft->hops >= HOPS_MAX)
        return problem_set(problem, 508, "Postern-Hops",
                           "This event has been through %d gateways. Does a subscription point "
                           "back at this one?",
                           HOPS_MAX);
    if (draft->deliver_ms && draft->delay_ms)
        return problem_set(problem, 422, "delay", "Give deliver_at or delay, not both.");
    return draft->deliver_ms <= now_ms + DELAY_MAX_MS ||
           problem_set(problem, 422, "deliver_at", "deliver_at is more than 366 days away.");
}

struct event *draft_finish(struct draft *draft, char *payload, size_t size, int64_t now_ms,
                           struct problem *problem)
{
    g_autoptr(event_t) event = event_new();
    event->payload = payload;
    event->payload_size = size;
    if (!check(draft, now_ms, problem))
        return NULL;

    event->created_ms = now_ms;
    event->deliver_ms = draft->delay_ms ? now_ms + draft->delay_ms : draft->deliver_ms;
    event->expires_ms = draft->ttl_ms ? MAX(now_ms, event->deliver_ms) + draft->ttl_ms : 0;
    event->priority = draft->priority;
    event->hops = (int)draft->hops;
    event->type = g_steal_pointer(&draft->type);
    event->key = g_steal_pointer(&draft->key);
    event->tenant_implied = !draft->tenant;
    event->tenant = draft->tenant ? g_steal_pointer(&draft->tenant) : g_strdup(DEFAULT_TENANT);
    event->content_type = draft->content_type ? g_steal_pointer(&draft->content_type)
                                              : g_strdup("application/octet-stream");
    /* This is malloc's memory, as is GLib's. */
    if (json_object_size(draft->attributes))
        event->attributes = json_dumps(draft->attributes, JSON_COMPACT);
    event->idempotency_key = g_steal_pointer(&draft->idempotency_key);
    if (event->idempotency_key)
        event->fingerprint = fingerprint_of(draft, event);
    return g_steal_pointer(&event);
}
