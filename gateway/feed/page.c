#include "gateway/feed/page.h"

#include "core/emit.h"
#include "core/event_view.h"
#include "core/units.h"
#include "gateway/wait.h"
#include "subscriptions/topics.h"

#include <string.h>

#define AT(member) offsetof(struct feed_query, member)

/* These keep a read to a few milliseconds, since the writer's checkpoint has to wait for it. */
enum { PAGE_EFFORT = 10000, PAGE_BYTES = 1000 * KIB, STREAM_PAGE_BYTES = 120 * KIB };

enum { PATTERNS_MAX = 256 };

const struct field feed_query_fields[] = {
    {"cursor", FIELD_ID, AT(cursor), .prefix = ID_EVENT,
     .about = "a page's `next`, or an event's id, to go on after"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .check = tenant_or_all_check,
     .about = "only this tenant's"},
    {"types", FIELD_TEXT, AT(types), .max = 8 * KIB,
     .about = "only types that match one of these patterns, with commas between them"},
    {"since", FIELD_TIME, AT(since_ms), .about = "only from this time on"},
    {"until", FIELD_TIME, AT(until_ms), .about = "only before this time"},
    {"limit", FIELD_INTEGER, AT(limit), "100", .min = 1, .max = FEED_LIMIT_MAX,
     .about = "the most events to give"},
    {"wait", FIELD_DURATION, AT(wait_ms), .max = WAIT_MAX_MS,
     .about = "how long to wait if there are none"},
    {"heartbeat", FIELD_DURATION, AT(heartbeat_ms), "15s", .min = 100, .max = MINUTE_MS,
     .about = "how often an idle stream sends a line"},
    {0},
};

static bool read_types(struct feed_query *query, struct problem *problem)
{
    g_auto(GStrv) patterns = g_strsplit(query->types, ",", -1);
    if (g_strv_length(patterns) > PATTERNS_MAX)
        return problem_set(problem, 422, "types", "types has more than %d patterns.", PATTERNS_MAX);
    query->topics = topics_new();
    for (char **pattern = patterns; *pattern; pattern++) {
        const char *complaint = pattern_check(g_strstrip(*pattern));
        if (complaint)
            return problem_set(problem, 422, "types",
                               "types is patterns with commas between them, and each %s. In a "
                               "URL, write # as %%23.",
                               complaint);
        topics_add(query->topics, EVERY_TENANT, *pattern, query);
    }
    return true;
}

static enum feed_format read_format(const struct request *request)
{
    const char *accepted = request_header(request, "Accept");
    if (accepted && strcasestr(accepted, FEED_STREAM_TYPE))
        return FEED_STREAM;
    return accepted && strcasestr(accepted, FEED_LINES_TYPE) ? FEED_LINES : FEED_JSON;
}

/* A client reconnects to the URL that it began with, so the header overrides the cursor there. */
static bool read_stream_options(struct feed_query *query, const struct request *request,
                                struct problem *problem)
{
    static const struct field header[] = {
        {"Last-Event-ID", FIELD_ID, AT(cursor), .prefix = ID_EVENT}, {0}};
    const char *last = request_header(request, header->name);
    query->limit = FEED_LIMIT_MAX;
    if (query->until_ms)
        return problem_set(problem, 422, "until", "A stream has no end; leave until out.");
    return !last || !*last || fields_set(header, query, header->name, last, problem);
}

bool feed_query_read(struct feed_query *query, const struct request *request,
                     struct problem *problem)
{
    query->format = read_format(request);
    if (!request_query(request, feed_query_fields, query, problem) ||
        !wait_read_preference(request, &query->wait_ms, problem) ||
        (query->types && !read_types(query, problem)) ||
        (query->format == FEED_STREAM && !read_stream_options(query, request, problem)))
        return false;
    if (g_strcmp0(query->tenant, EVERY_TENANT) == 0)
        g_clear_pointer(&query->tenant, g_free);
    if (!actor_confine(request_actor(request), &query->tenant, problem))
        return false;
    return !query->until_ms || query->until_ms >= query->since_ms ||
           problem_set(problem, 422, "until", "until is before since.");
}

void feed_query_clear(struct feed_query *query)
{
    fields_clear(feed_query_fields, query);
    g_clear_pointer(&query->topics, topics_free);
}

void feed_append_position(GString *out, int64_t cursor)
{
    char id[ID_TEXT_SIZE];
    g_string_append(out, "id: ");
    g_string_append(out, id_format(ID_EVENT, cursor, id));
    g_string_append_c(out, '\n');
}

struct filling {
    const struct feed_query *query;
    GString *out;
    GPtrArray *matches;
    int64_t left;
    int64_t last;
};

static bool wants(void *context, const struct event *event)
{
    const struct filling *filling = context;
    const struct feed_query *query = filling->query;
    if (query->tenant && strcmp(query->tenant, event->tenant) != 0)
        return false;
    if (!query->topics)
        return true;
    g_ptr_array_set_size(filling->matches, 0);
    topics_match(query->topics, EVERY_TENANT, event->type, filling->matches);
    return filling->matches->len > 0;
}

static void write_line(GString *out, const struct event *event, bool exact)
{
    g_string_append_c(out, '{');
    view_event_head(out, event);
    if (!view_payload_on_one_line(out, event) && exact)
        emit_bytes(out, "payload_original", event->payload, event->payload_size);
    g_string_append(out, "}\n");
}

static bool take(void *context, const struct event *event)
{
    struct filling *filling = context;
    GString *out = filling->out;
    enum feed_format format = filling->query->format;
    if (format == FEED_JSON) {
        emit_open(out, NULL, '{');
        view_event_head(out, event);
        view_payload(out, event);
        emit_close(out, '}');
    } else if (format == FEED_LINES) {
        write_line(out, event, true);
    } else {
        feed_append_position(out, event->id);
        write_line(g_string_append(out, "data: "), event, false);
        g_string_append_c(out, '\n');
    }
    filling->last = event->id;
    return --filling->left > 0 &&
           out->len < (format == FEED_STREAM ? STREAM_PAGE_BYTES : PAGE_BYTES);
}

/* Times become positions, so that adjacent ranges and their cursors share no event and miss none.
 */
static bool find_start(const struct feed_query *query, int64_t pruned_through, int64_t *start,
                       struct problem *problem)
{
    int64_t since = id_floor(MAX(query->since_ms, 0)) - 1;
    *start = MAX(query->cursor || query->since_ms ? MAX(query->cursor, since) : pruned_through, 1);
    if (*start >= pruned_through)
        return true;
    const char *field = query->cursor > MAX(since, 0) ? "cursor" : "since";
    char time[TIME_TEXT_SIZE];
    return problem_set(problem, 410, field,
                       "Events after this %s are past retention and gone; the log is whole only "
                       "after %s. To accept the gap, start again with no cursor and no since.",
                       *field == 'c' ? "cursor" : "time",
                       time_format(id_time_ms(pruned_through), time));
}

struct feed_page feed_page_read(struct store *store, const struct feed_query *query,
                                struct answer *answer)
{
    struct log_bounds bounds = store_log_bounds(store);
    struct feed_page page = {0};
    if (!find_start(query, bounds.pruned_through, &page.next, &answer->problem))
        return page;

    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    struct filling filling = {query, answer_start(answer, 200), matches, .left = query->limit};
    if (query->format == FEED_JSON)
        emit_list_open(filling.out);
    int64_t end = query->until_ms ? id_floor(MAX(query->until_ms, 0)) : INT64_MAX;
    page.more = store_read_log(store, &page.next, end, PAGE_EFFORT,
                               &(struct log_visitor){wants, take, &filling});
    page.last = filling.last;
    page.newest = MAX(bounds.newest, page.next);
    if (query->format == FEED_JSON) {
        emit_close(filling.out, ']');
        emit_id(filling.out, "next", ID_EVENT, page.next);
        emit_bool(filling.out, "more", page.more);
        emit_close(filling.out, '}');
    }
    return page;
}
