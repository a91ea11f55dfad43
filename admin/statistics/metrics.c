/* Metrics in Prometheus's text format. No label takes its values from users. */
#include "admin/admin.h"
#include "admin/statistics/survey.h"
#include "delivery/admission.h"

#include <inttypes.h>
#include <sys/resource.h>

#define MILLION 1e6

static void write_head(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_single(GString *out, const char *name, const char *help, double value)
{
    write_head(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

struct family {
    const char *name, *help, *label;
    const char *const *labels;
    const int64_t *values;
    int count;
};

static void write_family(GString *out, struct family family)
{
    write_head(out, family.name, g_str_has_suffix(family.name, "_total") ? "counter" : "gauge",
               family.help);
    for (int i = 0; i < family.count; i++)
        g_string_append_printf(out, "%s{%s=\"%s\"} %" PRId64 "\n", family.name, family.label,
                               family.labels[i], family.values[i]);
}

static void write_histogram(GString *out, const char *name, const char *help,
                            const struct histogram *histogram)
{
    write_head(out, name, "histogram", help);
    int64_t count = 0;
    for (int i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += histogram->bins[i];
        g_string_append_printf(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name,
                               (double)histogram_bounds_us[i] / MILLION, count);
    }
    count += histogram->bins[HISTOGRAM_BOUNDS];
    g_string_append_printf(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    g_string_append_printf(out, "%s_sum %.6f\n", name, histogram->sum_us / MILLION);
    g_string_append_printf(out, "%s_count %" PRId64 "\n", name, count);
}

static void write_standing(GString *out, const struct survey *survey)
{
    const struct tally *tally = &survey->sum.tally;
    write_family(
        out, (struct family){
                 "postern_deliveries", "Stored deliveries in each state.", "state",
                 (const char *[]){"pending", "awaiting", "completed", "failed"},
                 (int64_t[]){tally->pending, tally->awaiting, tally->completed, tally->failed}, 4});
    write_single(out, "postern_oldest_unfinished_age_seconds",
                 "How long the oldest unfinished delivery has been due, or 0.",
                 (double)standing_age_ms(&survey->sum) / SECOND_MS);
    write_family(out, (struct family){"postern_subscriptions", "Subscriptions by their health.",
                                      "health", condition_names, survey->by_condition, CONDITIONS});
}

static void write_meters(GString *out, const struct meters *meters)
{
    write_single(out, "postern_events_published_total", "Events that this node stored.",
                 (double)meters->published);
    write_family(out, (struct family){"postern_deliveries_finished_total",
                                      "Deliveries that this node brought to a final state.",
                                      "state", state_names + STATE_COMPLETED,
                                      meters->finished + STATE_COMPLETED, 3});
    write_single(out, "postern_attempts_failed_total",
                 "Failed attempts, including lapsed leases and reported failures.",
                 (double)meters->failed_attempts);
    write_family(out, (struct family){"postern_requests_total",
                                      "Requests to subscribers by how they ended.", "outcome",
                                      ending_names, meters->requests, ENDINGS});
    write_histogram(out, "postern_request_duration_seconds", "How long subscribers took to answer.",
                    &meters->request_time);
    write_histogram(out, "postern_delivery_latency_seconds",
                    "From when a delivery was first due until it completed.",
                    &meters->delivery_time);
    write_histogram(out, "postern_commit_duration_seconds",
                    "How long commits took, with their sync.", &meters->commit_time);
}

static void write_disk(GString *out, const struct store_usage *usage, int64_t limit_bytes)
{
    write_single(out, "postern_disk_used_bytes", "Data in the database.",
                 (double)usage->used_bytes);
    if (limit_bytes)
        write_single(out, "postern_disk_limit_bytes", "The value of --max-disk.",
                     (double)limit_bytes);
    if (!usage->volume_bytes)
        return;
    write_single(out, "postern_disk_free_bytes", "Free space on the data folder's volume.",
                 (double)usage->free_bytes);
    write_single(out, "postern_disk_volume_bytes", "The size of that volume.",
                 (double)usage->volume_bytes);
}

static void write_process(GString *out, const struct engine *engine)
{
    struct problem ignored;
    write_single(out, "postern_ready", "1 while events are accepted, as for /readyz.",
                 admission_is_open(engine->admission, &ignored));
    write_family(out, (struct family){"postern_build_info", "Always 1.", "version",
                                      (const char *[]){POSTERN_VERSION}, (int64_t[]){1}, 1});
    write_single(out, "process_start_time_seconds", "When the process started, since 1970.",
                 (double)engine->monitor->started_ms / SECOND_MS);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    write_single(out, "process_cpu_seconds_total", "Processor time used.",
                 (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / MILLION);
    write_single(out, "postern_peak_memory_bytes", "The most memory that has been resident.",
                 (double)(usage.ru_maxrss * KIB));
}

static void metrics_done(struct operation *operation, bool committed)
{
    const struct survey *survey = (struct survey *)operation;
    const struct engine *engine = operation->engine;
    if (!committed)
        return;
    GString *out = answer_start(&operation->answer, 200);
    operation->answer.content_type = g_strdup("text/plain; version=0.0.4; charset=utf-8");
    write_standing(out, survey);
    write_meters(out, &engine->monitor->meters);
    write_disk(out, &survey->usage, engine->options.max_disk_bytes);
    write_process(out, engine);
}

static void get_metrics(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct survey), ON_SEARCHER, survey_sum_up,
                                               .done = metrics_done, .clear = survey_clear};
    survey_start(request, engine, &kind, NULL);
}

const struct route metrics_routes[] = {
    {"GET", "/metrics", get_metrics, .need = NEED_READ},
    {0},
};
