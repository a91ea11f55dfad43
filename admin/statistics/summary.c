/* How the whole gateway or one tenant is doing: now, and lately. */
#include "admin/admin.h"
#include "admin/statistics/survey.h"
#include "core/emit.h"
#include "delivery/admission.h"

static void write_gateway(GString *out, const struct survey *survey)
{
    const struct engine *engine = survey->call.operation.engine;
    struct problem ignored;
    emit_open(out, "disk", '{');
    emit_integer(out, "used_bytes", survey->usage.used_bytes);
    if (survey->usage.volume_bytes)
        emit_integer(out, "free_bytes", survey->usage.free_bytes);
    else
        emit_null(out, "free_bytes");
    emit_nonzero(out, "limit_bytes", engine->options.max_disk_bytes);
    emit_close(out, '}');
    emit_bool(out, "accepting", admission_is_open(engine->admission, &ignored));
    emit_text(out, "version", POSTERN_VERSION);
    emit_time(out, "started_at", engine->monitor->started_ms);
}

static void summary_done(struct operation *operation, bool committed)
{
    const struct survey *survey = (struct survey *)operation;
    if (!committed)
        return;
    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "tenant", survey->call.search.tenant);
    standing_emit(&survey->sum, out);
    emit_open(out, "subscriptions", '{');
    emit_integer(out, "total", survey->subscriptions);
    for (enum condition condition = 0; condition < CONDITIONS; condition++)
        emit_integer(out, condition_names[condition], survey->by_condition[condition]);
    emit_close(out, '}');
    if (!survey->call.search.tenant)
        write_gateway(out, survey);
    emit_close(out, '}');
}

static const struct field summary_fields[] = {TENANT_FIELD, {0}};

static void get_summary(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct survey), ON_SEARCHER, survey_sum_up,
                                               .done = summary_done, .clear = survey_clear};
    survey_start(request, engine, &kind, summary_fields);
}

static void write_columns(GString *out, const struct point *points, int count)
{
    static const char *const count_names[COUNTS] = {"published", "completed", "failed",
                                                    "failed_attempts"};
    static const char *const latency_names[PERCENTILES] = {"latency_p50_ms", "latency_p95_ms",
                                                           "latency_p99_ms"};
    for (enum count column = 0; column < COUNTS; column++) {
        emit_open(out, count_names[column], '[');
        for (int i = 0; i < count; i++)
            emit_integer(out, NULL, points[i].counts[column]);
        emit_close(out, ']');
    }
    for (enum percentile column = 0; column < PERCENTILES; column++) {
        emit_open(out, latency_names[column], '[');
        for (int i = 0; i < count; i++) {
            if (points[i].counts[COUNT_COMPLETED])
                emit_integer(out, NULL, point_latency_ms(&points[i], column));
            else
                emit_null(out, NULL);
        }
        emit_close(out, ']');
    }
}

struct chart_query {
    char *tenant;
    enum chart chart;
};

static void write_series(GString *out, const struct monitor *monitor, struct chart_query query)
{
    const struct series_shape *shape = charts_shape(query.tenant, query.chart);
    const struct series *series = charts_find(monitor->charts, query.tenant, query.chart);
    g_autofree struct point *points = g_new0(struct point, shape->points);
    int64_t first_step = clock_wall_ms() / shape->step_ms - shape->points + 1;

    emit_open(out, NULL, '{');
    emit_text(out, "window", chart_names[query.chart]);
    emit_integer(out, "step_ms", shape->step_ms);
    emit_time(out, "since", monitor->started_ms);
    emit_open(out, "time", '[');
    for (int i = 0; i < shape->points; i++) {
        int64_t time_ms = (first_step + i) * shape->step_ms;
        emit_integer(out, NULL, time_ms / SECOND_MS);
        if (series)
            points[i] = series_at(series, time_ms);
    }
    emit_close(out, ']');
    write_columns(out, points, shape->points);
    emit_close(out, '}');
}

static const struct field series_fields[] = {
    {"tenant", FIELD_TEXT, offsetof(struct chart_query, tenant), .max = TENANT_MAX,
     .check = tenant_or_all_check, .about = "only this tenant's"},
    {"window", FIELD_CHOICE, offsetof(struct chart_query, chart), .choices = chart_names,
     .about = "how far back to go; the shortest, if left out"},
    {0},
};

static void get_series(struct request *request, void *context)
{
    const struct engine *engine = context;
    struct chart_query query = {0};
    struct answer answer = {0};
    if (request_query(request, series_fields, &query, &answer.problem) &&
        actor_confine(request_actor(request), &query.tenant, &answer.problem))
        write_series(answer_start(&answer, 200), engine->monitor, query);
    fields_clear(series_fields, &query);
    request_answer(request, &answer);
}

const struct route summary_routes[] = {
    {"GET", "/v1/stats", get_summary, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = summary_fields)},
    {"GET", "/v1/stats/series", get_series, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = series_fields)},
    {0},
};
