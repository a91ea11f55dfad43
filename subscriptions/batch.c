#include "subscriptions/batch.h"

#include "core/emit.h"
#include "subscriptions/format.h"

#include <string.h>

#define AT(member) offsetof(struct batching, member)

/* The names and punctuation of an envelope, with its id and time. */
enum { ENVELOPE_BYTES = 160 };

/* A template can make rows of any size from small events, which `max_bytes` does not foresee. */
enum { RENDERED_BYTES_MAX = 16 * MIB };

static const char *const encoding_names[] = {"ndjson", "array", NULL};

static void statuses_clear(void *slot)
{
    *(int *)slot = 0;
}

static bool statuses_parse(void *slot, const json_t *array, const char *name,
                           struct problem *problem)
{
    int *statuses = slot;
    size_t count = json_array_size(array);
    bool valid = json_is_array(array) && count <= SPLIT_STATUSES_MAX;
    for (size_t i = 0; valid && i < count; i++) {
        json_int_t status = json_integer_value(json_array_get(array, i));
        valid = status >= 400 && status <= 599 && status != 410 && status != 429;
        statuses[i] = (int)status;
    }
    statuses[valid ? count : 0] = 0;
    return valid ||
           problem_set(
               problem, 422, name,
               "%s must be an array like [400, 413]: up to %d whole numbers from 400 to 599, "
               "other than 410 and 429.",
               name, SPLIT_STATUSES_MAX);
}

static void statuses_emit(GString *out, const char *name, const void *slot,
                          enum audience audience G_GNUC_UNUSED)
{
    emit_open(out, name, '[');
    for (const int *status = slot; *status; status++)
        emit_integer(out, NULL, *status);
    emit_close(out, ']');
}

static const struct field_custom statuses_field = {statuses_parse, statuses_emit, statuses_clear,
                                                   .shape = "integer[]"};

static const struct field members[] = {
    {"max_events", FIELD_INTEGER, AT(max_events), "1000", .min = 1, .max = BATCH_MEMBERS_MAX,
     .about = "the most events in a request"},
    {"max_bytes", FIELD_SIZE, AT(max_bytes), "1MiB", .min = 1, .max = 4 * MIB,
     .about = "the most bytes of events in a request"},
    {"max_wait", FIELD_DURATION, AT(max_wait_ms), "1s", .max = HOUR_MS,
     .about = "how long an event may wait for others"},
    {"split_on", FIELD_CUSTOM, AT(split_on), "[400, 413, 422]", .custom = &statuses_field,
     .about = "statuses that split a batch, to find the row at fault"},
    {"encoding", FIELD_CHOICE, AT(encoding), "ndjson", .choices = encoding_names,
     .about = "a line for each event, or a JSON array"},
    {"gzip", FIELD_BOOL, AT(gzip), .fallback = "false", .about = "compress the body"},
    {0},
};

static const struct field whole[] = {{"batch", FIELD_OBJECT, 0, .members = members}, {0}};

static bool batching_parse(void *slot, const json_t *value, const char *name G_GNUC_UNUSED,
                           struct problem *problem)
{
    struct batching **batching = slot;
    if (!*batching) {
        *batching = g_new0(struct batching, 1);
        fields_init(members, *batching);
    }
    json_auto_t *document = json_pack("{sO}", whole->name, value);
    return fields_merge(whole, *batching, document, FOR_USER, problem);
}

static void batching_emit(GString *out, const char *name, const void *slot, enum audience audience)
{
    const struct batching *batching = *(struct batching *const *)slot;
    if (batching)
        fields_emit(whole, batching, audience, out);
    else
        emit_null(out, name);
}

static void batching_clear(void *slot)
{
    g_clear_pointer((struct batching **)slot, g_free);
}

const struct field_custom batching_field = {batching_parse, batching_emit, batching_clear,
                                            .members = members};

static void fill_in(GString *text, const char *id)
{
    g_string_replace(text, BATCH_ID_PLACEHOLDER, id, 0);
    g_string_replace(text, "%7B%7Bbatch.id%7D%7D", id, 0);
    g_string_replace(text, "%7b%7bbatch.id%7d%7d", id, 0);
}

/* Sent as written, it would be one deduplication token for all requests, and rows would be lost. */
static bool check_placeholders(const struct batching *batching, const char *field,
                               const char *written, struct problem *problem)
{
    g_autoptr(GString) text = g_string_new(written);
    if (batching)
        fill_in(text, "");
    if (!g_regex_match_simple("([{]|%7B){2}([ +]|%20)*batch", text->str,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return true;
    return problem_set(problem, 422, field,
                       batching ? "In %s, write the batch's id exactly as %s."
                                : "In %s, %s needs the field batch.",
                       field, BATCH_ID_PLACEHOLDER);
}

bool batching_check(const struct subscription *subscription, struct problem *problem)
{
    if (!check_placeholders(subscription->batching, "url", subscription->target.url, problem))
        return false;
    for (char **line = subscription->headers; line && *line; line++)
        if (!check_placeholders(subscription->batching, "headers", *line, problem))
            return false;

    const char *conflict = NULL;
    if (subscription_is_pull(subscription))
        conflict = "needs a url; a pull takes many events with max";
    else if (subscription->format == FORMAT_SLACK)
        conflict = "does not go with format slack; see collapse_window";
    else if (subscription->completion == COMPLETION_ASYNC)
        conflict = "does not go with completion async";
    else if (subscription->ordering == ORDERING_STRICT)
        conflict = "does not go with ordering strict, which sends one event at a time";
    return !subscription->batching || !conflict ||
           problem_set(problem, 422, "batch", "batch %s.", conflict);
}

bool batching_splits_on(const struct batching *batching, int status)
{
    for (int i = 0; batching && batching->split_on[i]; i++)
        if (batching->split_on[i] == status)
            return true;
    return false;
}

const char *batching_content_type(const struct batching *batching)
{
    return batching && batching->encoding == BATCH_ARRAY ? "application/json"
                                                         : "application/x-ndjson";
}

size_t batch_row_bytes(const struct event *event)
{
    return ENVELOPE_BYTES + strlen(event->type) + strlen(event->tenant) +
           strlen(event->content_type) + span_of_text(event->key).size + event_bytes(event);
}

/* In JSON a line break can only be white space, since a string has its own escaped. */
static void join_lines(GString *out)
{
    const char *end = out->str + out->len;
    for (const char *line_break = "\n\r"; *line_break; line_break++)
        for (char *at = out->str; (at = memchr(at, *line_break, (size_t)(end - at)));)
            *at = ' ';
}

bool batch_render(const struct subscription *subscription, const struct event *batch, GString *out,
                  struct problem *problem)
{
    bool array = subscription->batching && subscription->batching->encoding == BATCH_ARRAY;
    g_autoptr(GString) row = g_string_new(NULL);
    g_string_append(out, array ? "[" : "");
    for (guint i = 0; i < batch->members->len; i++) {
        const struct member *member = &g_array_index(batch->members, struct member, i);
        if (!format_render(subscription, member->event, member->collapsed,
                           g_string_truncate(row, 0), problem))
            return false;
        if (i > 0 && out->len + row->len > RENDERED_BYTES_MAX)
            return problem_set(problem, 413, NULL, "the rows of its batch came to more than %d MiB",
                               (int)(RENDERED_BYTES_MAX / MIB));
        join_lines(row);
        g_string_append(out, array && i > 0 ? "," : "");
        g_string_append_len(out, row->str, (gssize)row->len);
        g_string_append(out, array ? "" : "\n");
    }
    g_string_append(out, array ? "]" : "");
    return true;
}

void batch_fill_in_id(GString *text, const struct event *batch)
{
    char id[ID_TEXT_SIZE];
    fill_in(text, id_format(ID_BATCH, batch->id, id));
}
