/* How a gateway is doing, at a glance. */
#include "app/remote/remote.h"
#include "core/event.h"
#include "core/text.h"
#include "core/units.h"

#include <inttypes.h>
#include <stdio.h>

struct status_flags {
    struct remote_flags remote;
    char *tenant;
    int64_t max_age_ms;
};

#define AT(member) offsetof(struct status_flags, member)

static const struct field status_fields[] = {
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .about = "Only this tenant's"},
    {"max-age", FIELD_DURATION, AT(max_age_ms), .min = 1, .max = 36500 * DAY_MS,
     .flags = FIELD_HIDDEN, .about = "Fail if an unfinished event is older than this"},
    REMOTE_FLAGS,
    {0},
};

static bool fetch(struct remote *remote, const char *route)
{
    g_autoptr(GString) path = g_string_new(route);
    flags_append_query(status_fields, remote->flags, path);
    return remote_call(remote, "GET", NULL, "%s", path->str);
}

/* In the largest unit of which there are at least two. */
static const char *age_format(int64_t age_ms, char text[UNIT_TEXT_SIZE])
{
    const int64_t units_ms[] = {DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, 1};
    const int64_t *unit_ms = units_ms;
    while (*unit_ms > 1 && age_ms < 2 * *unit_ms)
        unit_ms++;
    return duration_format(age_ms - age_ms % *unit_ms, text);
}

static void print_counts(const char *label, struct span counts, const char *const *names)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (; *names; names++) {
        int64_t count = value_integer(counts, *names);
        if (count)
            g_string_append_printf(line, "%s%" PRId64 " %s", line->len ? ", " : "", count, *names);
    }
    output_line("%-14s %s", label, line->len ? line->str : "none");
}

static void print_disk(struct span stats)
{
    g_autoptr(GString) line = g_string_new(NULL);
    static const char *const parts[][2] = {
        {"disk.used_bytes", "used"}, {"disk.limit_bytes", "allowed"}, {"disk.free_bytes", "free"}};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (value_at(stats, parts[i][0]).data)
            g_string_append_printf(line, "%s%" PRId64 " MiB %s", line->len ? ", " : "",
                                   (value_integer(stats, parts[i][0]) + MIB - 1) / MIB,
                                   parts[i][1]);
    if (line->len)
        output_line("%-14s %s", "Disk", line->str);
}

static void print_summary(const struct remote *remote, struct span stats)
{
    g_autofree char *version = value_text(stats, "version");
    g_autofree char *tenant = value_text(stats, "tenant");
    char age[UNIT_TEXT_SIZE];
    output_line("%-14s %s, %s %s", "Gateway", client_url(remote->client),
                *tenant ? "tenant" : "version", *tenant ? tenant : version);
    print_counts("Backlog", stats, (const char *[]){"pending", "awaiting", NULL});
    if (value_at(stats, "oldest_unfinished_at").data)
        output_line("%-14s %s", "Oldest", age_format(value_integer(stats, "oldest_age_ms"), age));
    print_counts("Finished", stats, (const char *[]){"completed", "failed", NULL});
    print_counts("Subscriptions", value_at(stats, "subscriptions"),
                 (const char *[]){"healthy", "failing", "unreachable", "throttled", "paused",
                                  "disabled", NULL});
    print_disk(stats);
}

static bool print_troubled(struct remote *remote)
{
    static const struct column columns[] = {
        {"ID", .path = "id"},
        {"TENANT", "tenant", true},
        {"NAME", "name", true},
        {"HEALTH", .path = "stats.health"},
        {"PENDING", .path = "stats.pending"},
        {"FAILING SINCE", .path = "stats.failing_since"},
        {0},
    };
    if (!fetch(remote, "/v1/stats/subscriptions?order=worst&limit=10"))
        return false;
    putchar('\n');
    struct table *table = table_new(columns);
    struct span worst = value_at(remote->answer, "data");
    for (struct span row = {0}; value_next(worst, &row);)
        if (!text_is(value_at(row, "stats.health"), "\"healthy\""))
            table_add(table, row);
    table_end(table);
    return true;
}

static bool status(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct status_flags *flags = context;
    g_auto(remote_t) remote = {context, .problem = problem};
    if (!fetch(&remote, "/v1/stats"))
        return false;
    g_autofree char *kept = g_strndup(remote.answer.data, remote.answer.size);
    struct span stats = span_of_text(kept);
    if (flags->remote.json) {
        output_json(stats);
    } else {
        print_summary(&remote, stats);
        if (value_integer(stats, "subscriptions.healthy") <
                value_integer(stats, "subscriptions.total") &&
            !print_troubled(&remote))
            return false;
    }
    char age[UNIT_TEXT_SIZE];
    int64_t age_ms = value_integer(stats, "oldest_age_ms");
    if (text_is(value_at(stats, "accepting"), "false"))
        return problem_set(problem, STATUS_NEGATIVE, NULL, "The gateway is not taking events.");
    return !flags->max_age_ms || age_ms <= flags->max_age_ms ||
           problem_set(problem, STATUS_NEGATIVE, NULL, "An event has been unfinished for %s.",
                       age_format(age_ms, age));
}

const struct command status_command = {
    .name = "status",
    .summary = "Shows the backlog, and the subscriptions that are in trouble.",
    .details = "It exits with 6 if the gateway is not taking events, or --max-age is passed.",
    .examples = "postern status\npostern status --tenant acme --max-age 15m",
    .flags = status_fields,
    .size = sizeof(struct status_flags),
    .run = status,
};
