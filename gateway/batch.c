#include "gateway/batch.h"

#include "core/crypto.h"
#include "core/json.h"
#include "core/units.h"
#include "gateway/draft.h"

#include <string.h>

bool batch_has_room(const GPtrArray *events, struct problem *problem)
{
    return events->len < BATCH_EVENTS_MAX ||
           problem_set(problem, 413, NULL, "A batch may have at most %d events.", BATCH_EVENTS_MAX);
}

bool batch_payload_fits(size_t size, size_t payload_max, struct problem *problem)
{
    char limit[UNIT_TEXT_SIZE];
    return size <= payload_max ||
           problem_set(problem, 413, "payload", "payload is larger than the limit of %s.",
                       size_format((int64_t)payload_max, limit));
}

/* The bytes that a line's `payload` stands for, or NULL. */
static GBytes *decode_payload(struct span written, enum payload_encoding encoding,
                              struct problem *problem)
{
    if (!written.data) {
        problem_set(problem, 422, "payload", "payload is required.");
        return NULL;
    }
    if (encoding == ENCODING_JSON)
        return g_bytes_new(written.data, written.size);

    json_auto_t *string =
        written.data[0] != '"'
            ? NULL
            : json_loadb(written.data, written.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const char *text = json_string_value(string);
    GBytes *bytes = NULL;
    if (text && encoding == ENCODING_TEXT)
        bytes = g_bytes_new(text, json_string_length(string));
    else if (text && strlen(text) == json_string_length(string))
        bytes = base64_decode(text);
    if (!bytes)
        problem_set(problem, 422, "payload", "payload must be a string in its payload_encoding.");
    return bytes;
}

static struct event *parse_line(struct span line, const struct request *request,
                                struct draft *draft, size_t payload_max, struct problem *problem)
{
    static const char *const usual_types[] = {"application/json", "text/plain; charset=utf-8",
                                              "application/octet-stream"};
    struct span written;
    json_auto_t *options = json_parse_document(line, "payload", &written, problem);
    if (!options || !fields_parse(draft_line_fields, draft, options, problem))
        return NULL;
    if (request && !actor_confine(request_actor(request), &draft->tenant, problem))
        return NULL;
    if (request)
        draft_read_trace(draft, request);
    g_autoptr(GBytes) bytes = decode_payload(written, draft->encoding, problem);
    if (!bytes || !batch_payload_fits(g_bytes_get_size(bytes), payload_max, problem))
        return NULL;
    if (!draft->content_type)
        draft->content_type = g_strdup(usual_types[draft->encoding]);
    size_t size = 0;
    char *payload = g_bytes_unref_to_data(g_steal_pointer(&bytes), &size);
    return draft_finish(draft, payload ? payload : g_strdup(""), size, clock_wall_ms(), problem);
}

bool batch_parse(struct span body, const struct request *request, int64_t hops, size_t payload_max,
                 GPtrArray *events, GArray *lines, struct problem *problem)
{
    for (int number = 1; body.size; number++) {
        const char *newline = memchr(body.data, '\n', body.size);
        size_t length = newline ? (size_t)(newline - body.data) + 1 : body.size;
        struct span line = span_trim((struct span){body.data, length});
        body = (struct span){body.data + length, body.size - length};
        if (line.size == 0)
            continue;
        if (!batch_has_room(events, problem))
            return false;

        struct draft draft = {.hops = hops};
        struct event *event = parse_line(line, request, &draft, payload_max, problem);
        draft_clear(&draft);
        if (!event) {
            if (problem->status == 400)
                g_strlcat(problem->detail, " A batch has one whole object on each line.",
                          sizeof problem->detail);
            problem->line = number;
            return false;
        }
        g_ptr_array_add(events, event);
        g_array_append_val(lines, number);
    }
    return events->len > 0 ||
           problem_set(
               problem, 422, NULL,
               "The batch is empty. Send a line such as {\"type\": \"a.b\", \"payload\": {}}.");
}
