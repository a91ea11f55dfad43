/* Watching the feed. */
#include "app/progress.h"
#include "app/remote/remote.h"
#include "core/event.h"
#include "core/units.h"
#include "gateway/feed/page.h"

#include <string.h>

struct tail_flags {
    struct remote_flags remote;
    char *tenant, *types;
    int64_t since_ms, count;
};

#define AT(member) offsetof(struct tail_flags, member)

static const struct field tail_fields[] = {
    {"types", FIELD_TEXT, AT(types), .max = 4 * KIB, .flags = FIELD_LIST,
     .about = "Only these types, such as invoice.*,order.#"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Only this tenant's events"},
    {"since", FIELD_CUSTOM, AT(since_ms), .custom = &moment_flag,
     .about = "Start at this time, or so long ago (now)"},
    {"count", FIELD_INTEGER, AT(count), .min = 1, .max = INT32_MAX, .flags = FIELD_HIDDEN,
     .about = "Stop after so many events"},
    REMOTE_FLAGS,
    {0},
};

static const struct column columns[] = {
    {"CREATED", .path = "created_at"}, {"ID", .path = "id"},           {"TENANT", .path = "tenant"},
    {"TYPE", .path = "type"},          {"PAYLOAD", .path = "payload"}, {0},
};

static bool refuse_page(struct remote *remote)
{
    return problem_set(remote->problem, STATUS_NO_ANSWER, NULL,
                       "The answer is not a page of Postern's feed.");
}

/* Reads the page at `cursor`, and moves that to what the answer's `header` says. */
static bool fetch(struct remote *remote, const char *query, const char *header, GString *cursor)
{
    g_autoptr(GString) path = g_string_new(query);
    flags_append_query(tail_fields, remote->flags, path);
    query_append(path, "cursor", cursor->str);
    struct client_call call = {path->str, .media_type = FEED_LINES_TYPE,
                               .patience_ms = cursor->len ? NEVER : 0};
    if (!remote_send(remote, &call))
        return false;
    const char *next = client_header(remote->client, header);
    g_string_assign(cursor, next ? next : "");
    return next || refuse_page(remote);
}

static bool print_page(struct remote *remote, int64_t *left)
{
    const char *line = remote->answer.data, *end = line + remote->answer.size;
    for (const char *newline; *left && (newline = memchr(line, '\n', (size_t)(end - line)));
         line = newline + 1, --*left) {
        struct span event = {line, (size_t)(newline - line)};
        if (!json_is_valid(event))
            return refuse_page(remote);
        if (remote->flags->json)
            output_json(event);
        else
            output_row(columns, event);
    }
    return output_flush(remote->problem);
}

static bool tail(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct tail_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    g_autoptr(GString) cursor = g_string_new(NULL);
    if (!flags->since_ms) {
        /* An empty range, so that a filter does not search the whole log. */
        if (!fetch(&remote, "/v1/feed?limit=1&until=1970-01-02T00:00:00Z", "Postern-Newest",
                   cursor))
            return false;
        progress_say("Waiting for events.");
    }
    client_catch_interrupts();
    int64_t left = flags->count ? flags->count : INT64_MAX;
    while (left && fetch(&remote, "/v1/feed?limit=1000&wait=30s", "Postern-Next", cursor) &&
           print_page(&remote, &left))
        continue;
    return !problem->status || client_is_interrupted();
}

const struct command tail_command = {
    .name = "tail",
    .summary = "Prints events as they are published.",
    .details = "It reads the feed, so it changes nothing, and misses nothing if the gateway "
               "restarts.",
    .examples = "postern tail --types 'invoice.*'\npostern tail --since 10m --json",
    .flags = tail_fields,
    .size = sizeof(struct tail_flags),
    .run = tail,
};
