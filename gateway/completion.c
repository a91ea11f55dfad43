/* Subscribers that finish later: pulling deliveries, and reporting on them. */
#include "core/emit.h"
#include "core/json.h"
#include "delivery/operation.h"
#include "delivery/pull.h"
#include "delivery/response.h"
#include "delivery/signing.h"
#include "gateway/gateway.h"
#include "gateway/wait.h"

#include <string.h>

struct report {
    char *url;
    enum outcome outcome;
    bool retry;
};

struct reporting {
    struct operation operation;
    GArray *happenings; /* which borrow from the request's body */
    bool many;
};

static const char *const outcome_names[] = {"", "completed", "failed", "working", NULL};

/* A single report has no use for the first. */
static const struct field report_fields[] = {
    {"completion_url", FIELD_TEXT, offsetof(struct report, url), .max = URL_MAX,
     .flags = FIELD_REQUIRED, .about = "copy it from the delivery"},
    {"status", FIELD_CHOICE, offsetof(struct report, outcome), .flags = FIELD_REQUIRED,
     .choices = outcome_names, .about = "completed, failed or working"},
    {"retry", FIELD_BOOL, offsetof(struct report, retry), .fallback = "true",
     .about = "with `failed`: false makes the failure final"},
    {0},
};

static bool read_receipt(const struct engine *engine, const char *url, struct receipt *receipt,
                         struct problem *problem)
{
    const char *slash = strrchr(url, '/');
    return receipt_parse(slash ? slash + 1 : url, engine->receipt_key, receipt) ||
           problem_set(problem, 404, "completion_url",
                       "This gateway gave out no such completion URL.");
}

static bool has_receipt(const struct request *request, void *engine, struct problem *problem)
{
    struct receipt receipt;
    return read_receipt(engine, request_segment(request), &receipt, problem);
}

/* `url` is NULL if the document must name it. */
static bool add_report(struct reporting *reporting, struct span text, const char *url)
{
    struct problem *problem = &reporting->operation.answer.problem;
    struct report report = {0};
    struct receipt receipt;
    struct span result;
    json_auto_t *document = json_parse_document(text, "result", &result, problem);
    bool valid =
        document && fields_parse(report_fields + (url != NULL), &report, document, problem) &&
        read_receipt(reporting->operation.engine, url ? url : report.url, &receipt, problem);
    g_free(report.url);
    if (!valid)
        return false;

    struct happening happening =
        response_report(receipt.attempt, report.outcome, report.retry, result);
    happening.event = receipt.event;
    happening.subscription = receipt.subscription;
    g_array_append_val(reporting->happenings, happening);
    return true;
}

static bool add_reports(struct reporting *reporting, struct span body)
{
    static const struct field none[] = {{0}};
    struct problem *problem = &reporting->operation.answer.problem;
    struct span list;
    json_auto_t *rest = json_parse_document(body, "data", &list, problem);
    if (!rest || !fields_parse(none, NULL, rest, problem))
        return false;
    if (!list.data || list.data[0] != '[')
        return problem_set(problem, 422, "data", "data must be an array of reports.");

    for (struct span item = {0}; json_next_element(list, &item);) {
        guint index = reporting->happenings->len;
        if (index == PULL_MAX)
            return problem_set(problem, 422, "data", "data may have at most %d reports.", PULL_MAX);
        if (add_report(reporting, item, NULL))
            continue;
        struct problem inner = *problem;
        g_autofree char *field =
            g_strdup_printf("data[%u]%s%s", index, *inner.field ? "." : "", inner.field);
        return problem_set(problem, 422, field, "In data[%u]: %s", index, inner.detail);
    }
    return true;
}

static void explain(enum verdict verdict, const struct delivery *delivery, struct problem *problem)
{
    if (verdict == VERDICT_MISSING)
        problem_set(problem, 404, NULL, "The delivery is no longer on record.");
    else if (verdict == VERDICT_REFUSED && delivery_is_final(delivery))
        problem_set(problem, 409, "status", "The delivery is %s already, and that is final.",
                    state_names[delivery_state(delivery)]);
    else if (verdict == VERDICT_REFUSED)
        problem_set(problem, 409, "status", "This attempt is over, and the delivery has moved on.");
}

static void reporting_foresee(struct operation *operation, struct store *store)
{
    const GArray *happenings = ((struct reporting *)operation)->happenings;
    for (guint i = 0; i < happenings->len; i++) {
        const struct happening *happening = &g_array_index(happenings, struct happening, i);
        store_foresee_delivery(store, happening->event, happening->subscription);
    }
}

static void reporting_run(struct operation *operation)
{
    struct reporting *reporting = (struct reporting *)operation;
    GString *out = answer_start(&operation->answer, 200);
    if (reporting->many)
        emit_list_open(out);
    for (guint i = 0; i < reporting->happenings->len; i++) {
        const struct happening *happening =
            &g_array_index(reporting->happenings, struct happening, i);
        struct delivery delivery;
        struct problem problem = {0};
        enum verdict verdict = journal_apply(&operation->journal, happening, &delivery);
        explain(verdict, &delivery, reporting->many ? &problem : &operation->answer.problem);

        emit_open(out, NULL, '{');
        emit_id(out, "event", ID_EVENT, happening->event);
        emit_text(out, "state",
                  verdict == VERDICT_MISSING ? NULL : state_names[delivery_state(&delivery)]);
        if (problem.status)
            emit_text(out, "error", problem.detail);
        emit_close(out, '}');
    }
    if (reporting->many)
        g_string_append(out, "]}");
}

static void reporting_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    const GArray *happenings = ((struct reporting *)operation)->happenings;
    for (guint i = 0; i < happenings->len; i++) {
        struct lane *lane = lane_find(operation->engine,
                                      g_array_index(happenings, struct happening, i).subscription);
        if (lane)
            pull_touch(lane);
    }
}

static void reporting_clear(struct operation *operation)
{
    g_array_unref(((struct reporting *)operation)->happenings);
}

static void report(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct reporting),
                                               ON_WRITER,
                                               reporting_run,
                                               .done = reporting_done,
                                               .clear = reporting_clear,
                                               .foresee = reporting_foresee};
    struct reporting *reporting = operation_new(engine, &kind, request_answer, request);
    const char *receipt = request_segment(request);
    reporting->happenings = g_array_new(FALSE, FALSE, sizeof(struct happening));
    reporting->many = !*receipt;
    operation_submit_if(&reporting->operation,
                        request_query(request, NULL, NULL, &reporting->operation.answer.problem) &&
                            (reporting->many
                                 ? add_reports(reporting, request_body(request))
                                 : add_report(reporting, request_body(request), receipt)));
}

/* The listening address may mean nothing to a consumer, but the one that it used does. */
static void note_origin(const struct request *request, const struct engine *engine,
                        struct pull_request *wish)
{
    const char *host = engine->options.public_url_guessed ? request_header(request, "Host") : NULL;
    size_t length = host ? strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._:[]") : 0;
    if (length && length < ORIGIN_SIZE - sizeof "https://" && !host[length])
        g_snprintf(wish->origin, ORIGIN_SIZE, "%s://%s",
                   g_uri_peek_scheme(engine->options.public_url), host);
}

static const struct field pull_fields[] = {
    {"max", FIELD_INTEGER, offsetof(struct pull_request, max), "1", .min = 1, .max = PULL_MAX,
     .about = "the most deliveries to take"},
    {"wait", FIELD_DURATION, offsetof(struct pull_request, wait_ms), .max = WAIT_MAX_MS,
     .about = "how long to wait if there are none"},
    {"lease", FIELD_DURATION, offsetof(struct pull_request, lease_ms), .min = 10,
     .max = 30 * DAY_MS,
     .about = "how long they are yours; the subscription's `completion_timeout`, if left out"},
    {0},
};

static void pull(struct request *request, void *engine)
{
    struct pull_request wish = {
        .reply = request_answer, .is_gone = request_is_gone, .caller = request};
    note_origin(request, engine, &wish);
    struct lane *lane = lane_find(engine, request_id(request, ID_SUBSCRIPTION));
    struct problem problem = {0};
    request_hold(request);
    if (!lane || !actor_sees(request_actor(request), lane->subscription->tenant))
        problem_set(&problem, 404, NULL, NO_SUCH_SUBSCRIPTION);
    else if (!subscription_is_pull(lane->subscription))
        problem_set(&problem, 409, "url", "This subscription has a url, so its events are pushed.");
    else if (request_document(request, pull_fields, &wish, &problem))
        pull_enqueue(lane, &wish);
    if (problem.status)
        request_refuse(request, &problem);
}

const struct route completion_routes[] = {
    {"POST", "/v1/completions", report, .body = BODY_BATCH, .open_to = TO_PORTAL},
    {"POST", COMPLETION_PATH "{}", report, BODY_PAYLOAD, .authorize = has_receipt,
     TAKES(.body = &report_fields[1])},
    {"POST", "/v1/subscriptions/{}/pull", pull, .open_to = TO_PORTAL, TAKES(.body = pull_fields)},
    {0},
};
