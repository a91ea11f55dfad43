/* Writing the feed to standard output, a page at a time. */
#include "app/client.h"
#include "app/progress.h"
#include "app/remote/arguments.h"
#include "app/terminal.h"
#include "app/transfer/csv.h"
#include "core/units.h"
#include "gateway/feed/page.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum export_format { EXPORT_NDJSON, EXPORT_CSV };

struct export_flags {
    struct client_options client;
    enum export_format format;
    char *tenant, *types;
    int64_t since_ms, until_ms;
    bool follow;
    char *cursor_file;
};

struct export_run {
    const struct export_flags *flags;
    struct client *client;
    int64_t cursor;
    int64_t newest; /* the end of the log when the export began */
    bool more;
    int64_t events;
    bool to_file;
    GString *rows; /* CSV that is still to be written */
};

static bool load_cursor(struct export_run *run, struct problem *problem)
{
    const char *file = run->flags->cursor_file;
    /* Found out only after the first page, this would repeat that page on every run. */
    g_autofree char *folder = g_path_get_dirname(file);
    if (access(folder, W_OK) != 0)
        return problem_set(problem, 500, NULL, "Cannot keep the cursor in %s: %s.", file,
                           g_strerror(errno));
    g_autofree char *contents = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(file, &contents, NULL, &error))
        return error->code == G_FILE_ERROR_NOENT ||
               problem_set(problem, 500, NULL, "%s.", error->message);

    struct span trimmed = span_trim(span_of_text(contents));
    g_autofree char *text = g_strndup(trimmed.data, trimmed.size);
    run->cursor = id_parse(ID_EVENT, text);
    return run->cursor || !*text ||
           problem_set(problem, 500, NULL,
                       "%s does not hold a cursor, which is one id that starts with evt_.", file);
}

static bool save_cursor(const struct export_run *run, struct problem *problem)
{
    char id[ID_TEXT_SIZE];
    g_autofree char *line = g_strconcat(id_format(ID_EVENT, run->cursor, id), "\n", NULL);
    g_autoptr(GError) error = NULL;
    return g_file_set_contents(run->flags->cursor_file, line, -1, &error) ||
           problem_set(problem, 500, NULL, "%s.", error->message);
}

static char *next_path(const struct export_run *run)
{
    const struct export_flags *flags = run->flags;
    char id[ID_TEXT_SIZE], time[TIME_TEXT_SIZE];
    GString *path = g_string_new(NULL);
    g_string_printf(path, "/v1/feed?limit=%d", FEED_LIMIT_MAX);
    query_append(path, "cursor", run->cursor ? id_format(ID_EVENT, run->cursor, id) : NULL);
    query_append(path, "tenant", flags->tenant);
    query_append(path, "types", flags->types);
    query_append(path, "since", flags->since_ms ? time_format(flags->since_ms, time) : NULL);
    query_append(path, "until", flags->until_ms ? time_format(flags->until_ms, time) : NULL);
    query_append(path, "wait", flags->follow && run->newest ? "30s" : NULL);
    return g_string_free(path, FALSE);
}

static bool refuse_page(struct problem *problem)
{
    return problem_set(problem, 500, NULL, "The answer is not a page of Postern's feed.");
}

static int64_t header_id(struct client *client, const char *name)
{
    const char *text = client_header(client, name);
    return text ? id_parse(ID_EVENT, text) : 0;
}

static bool fetch_page(struct export_run *run, struct span *page, struct problem *problem)
{
    g_autofree char *path = next_path(run);
    struct client_call call = {path, .media_type = FEED_LINES_TYPE,
                               .patience_ms = run->flags->follow ? NEVER : MINUTE_MS};
    if (!client_send(run->client, &call, page, problem))
        return false;
    run->cursor = header_id(run->client, "Postern-Next");
    run->more = g_strcmp0(client_header(run->client, "Postern-More"), "true") == 0;
    if (!run->newest)
        run->newest = header_id(run->client, "Postern-Newest");
    return (run->cursor && run->newest) || refuse_page(problem);
}

static bool write_page(struct export_run *run, struct span page, struct problem *problem)
{
    bool as_csv = run->flags->format == EXPORT_CSV;
    int64_t count = 0;
    const char *end = page.data + page.size;
    for (const char *line = page.data, *newline; line < end; line = newline + 1, count++) {
        newline = memchr(line, '\n', (size_t)(end - line));
        if (!newline ||
            (as_csv && !csv_append_row(run->rows, (struct span){line, (size_t)(newline - line)})))
            return refuse_page(problem);
    }
    if (as_csv)
        page = (struct span){run->rows->str, run->rows->len};
    /* The cursor must never get ahead of the rows, even through a power cut. */
    bool durable = run->to_file && run->flags->cursor_file && page.size;
    if (!terminal_pass(stdout, page) || fflush(stdout) != 0 ||
        (durable && fdatasync(STDOUT_FILENO) != 0))
        return problem_set(problem, 500, NULL, "Cannot write the export: %s.", g_strerror(errno));
    g_string_truncate(run->rows, 0);
    run->events += count;
    return true;
}

static void show_progress(const struct export_run *run)
{
    char time[TIME_TEXT_SIZE];
    g_autofree char *reached =
        g_strconcat("up to ", time_format(id_time_ms(run->cursor), time), NULL);
    /* Rows on the terminal are progress enough. */
    if (!isatty(STDOUT_FILENO))
        progress_show("Exporting", run->events, run->events ? reached : NULL);
}

static bool copy_pages(struct export_run *run, struct problem *problem)
{
    const struct export_flags *flags = run->flags;
    do {
        int64_t before = run->cursor;
        struct span page;
        if (!fetch_page(run, &page, problem))
            return flags->follow && client_is_interrupted();
        if (!write_page(run, page, problem) ||
            (flags->cursor_file && run->cursor != before && !save_cursor(run, problem)))
            return false;
        show_progress(run);
    } while (flags->follow || (run->more && run->cursor < run->newest));
    return true;
}

static bool export_events(void *context, char *const *operands G_GNUC_UNUSED,
                          struct problem *problem)
{
    const struct export_flags *flags = context;
    if (flags->follow && flags->until_ms)
        return problem_set(problem, 422, NULL, "Give --follow or --until, not both.");
    g_autoptr(client_t) client = client_open(&flags->client, problem);
    g_autoptr(GString) rows = g_string_new(NULL);
    struct stat output = {0};
    fstat(STDOUT_FILENO, &output);
    struct export_run run = {flags, client, .to_file = S_ISREG(output.st_mode), .rows = rows};
    if (!client || (flags->cursor_file && !load_cursor(&run, problem)))
        return false;
    if (flags->format == EXPORT_CSV && !(run.to_file && output.st_size))
        csv_append_header(rows);

    client_catch_interrupts();
    bool copied = copy_pages(&run, problem);
    progress_clear();
    if (copied && isatty(STDERR_FILENO))
        progress_say("Exported %" PRId64 " event%s.", run.events, run.events == 1 ? "" : "s");
    return copied;
}

#define AT(member) offsetof(struct export_flags, member)

static const char *const format_choices[] = {"ndjson", "csv", NULL};

static const struct field export_fields[] = {
    {"format", FIELD_CHOICE, AT(format), "ndjson", .choices = format_choices,
     .about = "ndjson, which import reads, or csv"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX, .check = tenant_or_all_check,
     .about = "Only this tenant's events"},
    {"types", FIELD_TEXT, AT(types), .max = 4 * KIB, .flags = FIELD_LIST,
     .about = "Only these types, such as invoice.*,order.#"},
    RANGE_FLAGS(AT(since_ms), AT(until_ms)),
    {"follow", FIELD_BOOL, AT(follow), .about = "Go on with new events until interrupted"},
    {"cursor-file", FIELD_TEXT, AT(cursor_file), .max = PATH_MAX,
     .about = "A file that keeps the place, for the next run to resume from"},
    CLIENT_FLAGS(AT(client)),
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "Writes events to standard output, as NDJSON or CSV.",
    .examples = "postern export --format csv --types 'invoice.*' > invoices.csv\n"
                "postern export --follow --cursor-file events.cursor >> events.ndjson",
    .flags = export_fields,
    .size = sizeof(struct export_flags),
    .run = export_events,
};
