/* Publishing an export again, in order, a batch at a time. */
#include "app/client.h"
#include "app/progress.h"
#include "app/transfer/lines.h"
#include "app/transfer/playback.h"
#include "core/units.h"
#include "gateway/feed/page.h"

#include <inttypes.h>
#include <string.h>

/* At a set rate, a batch is this long a share of it. */
enum { BATCH_EVENTS = 1000, BATCH_BYTES = 1 * MIB, SHARE_MS = 50 };

struct import_flags {
    struct client_options client;
    struct rate rate;
    char *label;
};

struct entry {
    int64_t line;
    size_t end; /* in the batch */
};

struct import_run {
    struct rate rate;
    struct client *client;
    struct lines input;
    struct playback playback;
    GString *batch;
    struct entry entries[BATCH_EVENTS];
    size_t count, count_max;
    int64_t due_us; /* of the next batch, at a set rate */
    int64_t imported;
};

static bool blame_line(int64_t line, const char *cause, struct problem *problem)
{
    g_autofree char *copy = g_strdup(cause);
    return problem_set(problem, 400, NULL, "Line %" PRId64 ": %s", line, copy);
}

/* Time lost to a slow gateway or a slow input is not made up in a burst. */
static void keep_to_rate(struct import_run *run, size_t count)
{
    int64_t now_us = clock_steady_us();
    if (run->due_us > now_us)
        g_usleep((gulong)(run->due_us - now_us));
    double each_us = 1000.0 * (double)run->rate.period_ms / (double)run->rate.count;
    run->due_us = MAX(run->due_us, now_us) + (int64_t)(each_us * (double)count);
}

/* Sends the entries from `first` up to `end`. If one is refused, those before it go without it. */
static bool publish(struct import_run *run, size_t first, size_t end, struct problem *problem)
{
    if (first == end)
        return true;
    size_t start = first ? run->entries[first - 1].end : 0, count = end - first;
    struct client_call call = {"/v1/events/batch", .media_type = FEED_LINES_TYPE,
                               .body = {run->batch->str + start, run->entries[end - 1].end - start},
                               .patience_ms = MINUTE_MS};
    struct span answer;
    struct problem refusal = {0};
    if (client_send(run->client, &call, &answer, &refusal)) {
        run->imported += (int64_t)count;
        return true;
    }
    /* With many subscriptions, a batch can be too much work though no line of it is. */
    bool too_much = refusal.status == 413;
    if (too_much && count > 1)
        return publish(run, first, first + count / 2, problem) &&
               publish(run, first + count / 2, end, problem);

    size_t bad = too_much ? 1 : (size_t)refusal.line;
    if (bad < 1 || bad > count) {
        *problem = refusal;
        return false;
    }
    const char *colon = refusal.line ? strstr(refusal.detail, ": ") : NULL;
    return publish(run, first, first + bad - 1, problem) &&
           blame_line(run->entries[first + bad - 1].line, colon ? colon + 2 : refusal.detail,
                      problem);
}

/* Publishes the entries, and keeps whatever follows them in the batch. */
static bool flush(struct import_run *run, struct problem *problem)
{
    size_t count = run->count;
    if (count == 0)
        return true;
    if (run->rate.count)
        keep_to_rate(run, count);
    run->count = 0;
    bool published = publish(run, 0, count, problem);
    g_string_erase(run->batch, 0, (gssize)run->entries[count - 1].end);

    const struct lines *input = &run->input;
    g_autofree char *share =
        input->size ? g_strdup_printf("%" PRId64 "%%", 100 * input->consumed / input->size) : NULL;
    progress_show("Importing", run->imported, share);
    return published;
}

static bool take_line(struct import_run *run, struct span line, struct problem *problem)
{
    size_t start = run->batch->len;
    if (line.size && !playback_append(&run->playback, run->batch, line, problem))
        return blame_line(run->input.number, problem->detail, problem);
    if (run->batch->len == start)
        return true;
    if (run->batch->len > BATCH_BYTES && !flush(run, problem))
        return false;
    run->entries[run->count++] = (struct entry){run->input.number, run->batch->len};
    return true;
}

static bool import_lines(struct import_run *run, struct problem *problem)
{
    for (struct span line;
         lines_next(&run->input, &line, problem) && take_line(run, span_trim(line), problem);) {
        /* The input may be a live export, and its events must not wait for a batch to fill. */
        if ((run->count == run->count_max || !lines_are_ready(&run->input)) && !flush(run, problem))
            return false;
    }
    /* Even after a bad line: all before it go in, so that its number says how far it got. */
    return flush(run, problem) && !problem->status;
}

static void report(const struct import_run *run)
{
    const struct playback *playback = &run->playback;
    progress_say("Imported %" PRId64 " event%s.", run->imported, run->imported == 1 ? "" : "s");
    if (playback->erased)
        progress_say("Left out %" PRId64 " with an erased payload.", playback->erased);
    if (playback->own)
        progress_say("Left out %" PRId64 " of the gateway's own notices and tests.", playback->own);
}

static bool import_events(void *context, char *const *operands, struct problem *problem)
{
    const struct import_flags *flags = context;
    g_autoptr(client_t) client = client_open(&flags->client, problem);
    g_autoptr(GString) batch = g_string_new(NULL);
    struct rate rate = flags->rate;
    int64_t share = rate.count ? rate.count * SHARE_MS / rate.period_ms : BATCH_EVENTS;
    struct import_run run = {rate, client, .playback.label = flags->label, .batch = batch,
                             .count_max = (size_t)CLAMP(share, 1, BATCH_EVENTS)};
    if (!client || !lines_open(&run.input, *operands ? *operands : "-", problem))
        return false;

    bool imported = import_lines(&run, problem);
    progress_clear();
    if (imported || run.imported)
        report(&run);
    lines_close(&run.input);
    return imported;
}

#define AT(member) offsetof(struct import_flags, member)

static const struct field import_fields[] = {
    {"rate", FIELD_RATE, AT(rate), .about = "Events to publish, such as 100/s (full speed)"},
    {"label", FIELD_TEXT, AT(label), .max = 256,
     .about = "Under a new label, events that were imported before are published again"},
    CLIENT_FLAGS(AT(client)),
    {0},
};

const struct command import_command = {
    .name = "import",
    .operands = "[FILE]",
    .summary = "Publishes the events of an NDJSON export again.",
    .examples = "postern import --rate 100/s january.ndjson",
    .flags = import_fields,
    .size = sizeof(struct import_flags),
    .run = import_events,
};
