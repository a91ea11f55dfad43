#include "app/remote/remote.h"

#include "app/progress.h"
#include "app/terminal.h"
#include "core/id.h"
#include "core/units.h"

#include <inttypes.h>
#include <string.h>

enum { PAGE_MAX = 1000 };

const struct field remote_fields[] = {REMOTE_FLAGS, {0}};
const struct field gateway_fields[] = {CLIENT_FLAGS(offsetof(struct remote_flags, client)), {0}};

const struct column delivery_columns[] = {
    {"SUBSCRIPTION", .path = "subscription"},
    {"STATE", .path = "state"},
    {"ATTEMPTS", .path = "attempts"},
    {"ERROR", "error", true},
    {"RESULT", "result", true},
    {0},
};

void remote_clear(struct remote *remote)
{
    g_clear_pointer(&remote->client, client_free);
}

bool remote_open(struct remote *remote)
{
    if (!remote->client)
        remote->client = client_open(&remote->flags->client, remote->problem);
    return remote->client != NULL;
}

bool remote_send(struct remote *remote, const struct client_call *call)
{
    return remote_open(remote) &&
           client_send(remote->client, call, &remote->answer, remote->problem);
}

bool remote_ask(struct remote *remote, const struct client_call *call)
{
    if (!remote_send(remote, call))
        return false;
    remote->answer = span_trim(remote->answer);
    return json_is_valid(remote->answer) ||
           (!remote->answer.size && g_strcmp0(call->method, "DELETE") == 0) ||
           problem_set(remote->problem, STATUS_NO_ANSWER, NULL,
                       "%s answered, but not as Postern does.", client_url(remote->client));
}

bool remote_call(struct remote *remote, const char *method, const char *body,
                 const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    return remote_ask(remote, &(struct client_call){path, method, .body = span_of_text(body)});
}

static bool fetch_page(struct remote *remote, const char *path, const char *cursor, int64_t size)
{
    char number[INTEGER_TEXT_SIZE];
    g_autoptr(GString) page = g_string_new(path);
    query_append(page, "limit", integer_format(MIN(size, PAGE_MAX), number));
    query_append(page, "cursor", cursor);
    return remote_call(remote, "GET", NULL, "%s", page->str);
}

bool remote_list(struct remote *remote, const char *path, const struct column *columns,
                 int64_t limit)
{
    struct table *table = table_new(columns);
    g_autofree char *cursor = NULL;
    int64_t count = 0, most = limit ? limit : INT64_MAX;
    while ((!cursor || *cursor) && count < most && output_flush(remote->problem) &&
           fetch_page(remote, path, cursor, most - count)) {
        struct span items = value_at(remote->answer, "data");
        for (struct span item = {0}; value_next(items, &item); count++) {
            if (remote->flags->json)
                output_json(item);
            else
                table_add(table, item);
        }
        g_free(cursor);
        cursor = value_text(remote->answer, "next");
    }
    table_end(table);
    if (cursor && terminal_columns() && !remote->flags->json && (*cursor || !count))
        progress_say(count ? "There may be more; see --limit." : "There are none.");
    return !remote->problem->status;
}

bool remote_show(const struct remote *remote, const char *path)
{
    g_autofree char *text = path ? value_text(remote->answer, path) : NULL;
    if (remote->flags->json)
        output_json(remote->answer);
    else if (text)
        output_line("%s", text);
    else
        output_record(remote->answer, NULL);
    return true;
}

char *remote_find_subscription(struct remote *remote, const char *wanted, const char *tenant)
{
    struct problem ignored;
    char *id = argument_id(wanted, ID_SUBSCRIPTION, &ignored);
    if (id)
        return id;
    g_autoptr(GString) path = g_string_new("/v1/subscriptions?name=");
    g_string_append_uri_escaped(path, wanted, NULL, FALSE);
    query_append(path, "tenant", tenant);
    /* With no name to look for, the answer would be every subscription. */
    bool named = span_trim(span_of_text(wanted)).size;
    if (named && !remote_call(remote, "GET", NULL, "%s", path->str))
        return NULL;
    struct span first = {0};
    if (named && value_next(value_at(remote->answer, "data"), &first))
        return value_text(first, "id");
    problem_set(remote->problem, 404, NULL, "No subscription is named \"%.128s\"%s%s.", wanted,
                tenant ? " in " : "; if it is another tenant's, give --tenant",
                tenant ? tenant : "");
    return NULL;
}

bool remote_show_outcome(const struct remote *remote, bool awaited)
{
    g_autofree char *state = value_text(remote->answer, "state");
    remote_show(remote, "id");
    if (awaited && !remote->flags->json)
        output_table(delivery_columns, value_at(remote->answer, "deliveries"));
    fflush(stdout);
    if (awaited && strcmp(state, "completed") != 0)
        return problem_set(remote->problem, STATUS_NEGATIVE, NULL,
                           "The event has not completed: its state is %s.", state);
    if (strcmp(state, "unmatched") == 0)
        progress_say("It is stored, but no subscription wants it.");
    return true;
}

bool remote_await(struct remote *remote, int64_t wait_ms)
{
    g_autofree char *id = value_text(remote->answer, "id");
    g_autofree char *path = g_strdup_printf("/v1/events/%s?wait=%" PRId64 "ms", id, wait_ms);
    return (!wait_ms || remote_ask(remote, &(struct client_call){path, .wait_ms = wait_ms})) &&
           remote_show_outcome(remote, wait_ms);
}

bool remote_show_key(const struct remote *remote)
{
    return remote_show(remote,
                       value_at(remote->answer, "public_key").data ? "public_key" : "secret");
}
