#include "delivery/response.h"

#include "core/json.h"
#include "delivery/health.h"

#include <string.h>

static struct span first_bytes(struct span text, size_t limit)
{
    return (struct span){text.data, MIN(text.size, limit)};
}

struct happening response_report(int attempt, enum outcome outcome, bool retry, struct span result)
{
    return (struct happening){
        .input = {INPUT_REPORT, attempt, outcome, .no_retry = !retry},
        .remarks = {first_bytes(result, RESULT_MAX), result.size > RESULT_MAX,
                    .error = outcome == OUTCOME_FAILED ? REPORTED_FAILURE : NULL},
    };
}

static bool says(struct span value, const char *json)
{
    return value.size == strlen(json) && g_ascii_strncasecmp(value.data, json, value.size) == 0;
}

static struct happening interpret_poll(const struct transfer *transfer, struct span body)
{
    struct happening no_news = {.input = {INPUT_NO_NEWS, .delay_ms = transfer->retry_after_ms}};

    if (!status_is_success(transfer->status))
        return no_news;

    struct span document = span_trim(body);
    struct span status =
        json_is_valid(document) ? json_member(document, "status") : (struct span){0};
    if (!status.data) {
        /* A body that was cut may have had a status that we did not see. */
        if (transfer->status == 202 || transfer->cut)
            return no_news;
        return response_report(transfer->attempt, OUTCOME_COMPLETED, true, body);
    }
    enum outcome outcome =
        says(status, "\"completed\"") || says(status, "\"succeeded\"") ? OUTCOME_COMPLETED
        : says(status, "\"failed\"")                                   ? OUTCOME_FAILED
        : says(status, "\"working\"") || says(status, "\"running\"")   ? OUTCOME_WORKING
                                                                       : OUTCOME_NONE;
    if (outcome == OUTCOME_NONE)
        return no_news;
    struct happening report =
        response_report(transfer->attempt, outcome, !says(json_member(document, "retry"), "false"),
                        json_member(document, "result"));
    report.input.delay_ms = transfer->retry_after_ms;
    return report;
}

struct happening response_interpret(struct transfer *transfer)
{
    if (transfer->withdrawn)
        return (struct happening){.input.kind = INPUT_NONE};
    struct span body = {0};
    if (transfer->body)
        body = (struct span){transfer->body->str, transfer->body->len};
    if (transfer->poll_url)
        return interpret_poll(transfer, body);

    int status = transfer->status;
    bool success = status_is_success(status);
    bool deferred = status == 202 && transfer->completion_url;
    if (status && !success)
        transfer->error = g_strdup_printf("the subscriber answered %d%s", status,
                                          status / 100 == 3 ? "; redirects are not followed" : "");

    g_autofree char *location = g_steal_pointer(&transfer->location);
    if (location && deferred)
        transfer->location = target_resolve_same_origin(&transfer->subscription->target, location);
    else if (location && status / 100 == 3)
        transfer->location = g_strdup_printf("Location: %.512s", location);

    /* A redirect's location may repeat the URL, so it is shown as a response and not as an error.
     */
    struct span response =
        transfer->location && !deferred ? span_of_text(transfer->location) : body;
    const GArray *members = transfer->event->members;
    bool refused = members && batching_splits_on(transfer->subscription->batching, status);
    size_t kept = success ? RESULT_MAX : RESPONSE_MAX;
    return (struct happening){
        .input = {INPUT_RESPONSE, transfer->attempt,
                  deferred  ? OUTCOME_WORKING
                  : success ? OUTCOME_COMPLETED
                            : OUTCOME_FAILED,
                  .no_retry = status == 410 || (refused && members->len == 1),
                  .split = members && members->len > 1 && (refused || transfer->unsendable),
                  .pollable = deferred && transfer->location, .delay_ms = transfer->retry_after_ms},
        .remarks = {first_bytes(body, kept), transfer->cut || body.size > kept, transfer->error,
                    .poll_url = deferred ? transfer->location : NULL},
        .attempt = {transfer->subscription->id, transfer->attempt, transfer->started_ms,
                    transfer->duration_ms, status, transfer->error,
                    first_bytes(response, RESPONSE_MAX), members ? members->len : 0},
    };
}
