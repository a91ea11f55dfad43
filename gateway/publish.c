/* Taking events in. */
#include "core/emit.h"
#include "delivery/admission.h"
#include "delivery/intake.h"
#include "delivery/view.h"
#include "gateway/batch.h"
#include "gateway/cloudevents.h"
#include "gateway/draft.h"
#include "gateway/gateway.h"
#include "gateway/wait.h"

struct single {
    struct operation operation;
    struct event *event;
    int64_t wait_ms;
    bool repeat;
    enum content_mode mode;
};

struct batch {
    struct operation operation;
    GPtrArray *events;
    GArray *lines; /* NULL for CloudEvents */
};

/* The producer of a CloudEvent gave no idempotency key, and needs other words for its conflict. */
static void reword_conflict(struct problem *problem)
{
    if (problem->status == 409)
        problem_set(
            problem, 409, "id",
            "This source and id were used for an event with another type or other data. Give "
            "each event its own id.");
}

static void single_run(struct operation *operation)
{
    struct single *single = (struct single *)operation;
    size_t conflict = 0;
    if (!intake_publish(&operation->journal, &single->event, 1, &single->repeat, &conflict,
                        &operation->answer.problem)) {
        if (single->mode != MODE_NATIVE)
            reword_conflict(&operation->answer.problem);
        return;
    }
    if (!single->repeat || single->wait_ms)
        return;
    g_autoptr(event_t) first = operation_event(operation, single->event->id, false);
    if (first)
        view_stored_event(answer_start(&operation->answer, 202), NULL, operation, first);
}

static void single_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    struct single *single = (struct single *)operation;
    if (operation->answer.problem.status || operation->answer.status)
        return;
    if (!single->wait_ms) {
        view_new_event(answer_start(&operation->answer, 202), single->event, operation);
        return;
    }
    operation->reply = NULL;
    request_release_body(operation->caller);
    /* A tenant's token does not wait for the deliveries that it cannot see. */
    bool counted = !single->repeat && !actor_tenant(operation->actor);
    wait_begin(operation->engine, operation->caller, single->event->id,
               counted ? single->event->route_count : 0, single->wait_ms);
}

static void single_clear(struct operation *operation)
{
    event_unref(((struct single *)operation)->event);
}

static struct event *read_native(struct request *request, struct draft *draft,
                                 struct problem *problem)
{
    if (!draft_read_request(draft, request, draft_query_fields, problem))
        return NULL;
    size_t size = 0;
    char *payload = request_take_body(request, &size);
    return draft_finish(draft, payload, size, clock_wall_ms(), problem);
}

static void publish_one(struct request *request, struct engine *engine, enum content_mode mode)
{
    static const struct operation_kind kind = {sizeof(struct single), ON_WRITER, single_run,
                                               .done = single_done, .clear = single_clear};
    struct single *single = operation_new(engine, &kind, request_answer, request);
    struct problem *problem = &single->operation.answer.problem;
    struct draft draft = {0};
    single->mode = mode;
    single->event = mode == MODE_NATIVE ? read_native(request, &draft, problem)
                                        : cloudevent_read(request, mode, &draft, problem);
    single->wait_ms = draft.wait_ms;
    draft_clear(&draft);

    if (single->event)
        admission_submit(engine->admission, &single->operation, &single->event, 1);
    else
        operation_submit_if(&single->operation, false);
}

/* Says in the problem which of the events it is about. Returns false. */
static bool blame(struct batch *batch, size_t index)
{
    struct problem *problem = &batch->operation.answer.problem;
    if (!batch->lines)
        return cloudevents_blame(index, problem);
    problem->line = g_array_index(batch->lines, int, index);
    return false;
}

static void batch_run(struct operation *operation)
{
    struct batch *batch = (struct batch *)operation;
    struct event **events = (struct event **)batch->events->pdata;
    size_t conflict = 0;
    g_autofree bool *repeats = g_new(bool, batch->events->len);
    if (!intake_publish(&operation->journal, events, batch->events->len, repeats, &conflict,
                        &operation->answer.problem)) {
        if (!batch->lines)
            reword_conflict(&operation->answer.problem);
        blame(batch, conflict);
        return;
    }
    GString *out = answer_start(&operation->answer, 202);
    emit_list_open(out);
    for (guint i = 0; i < batch->events->len; i++) {
        emit_open(out, NULL, '{');
        emit_id(out, "id", ID_EVENT, events[i]->id);
        emit_close(out, '}');
    }
    g_string_append(out, "]}");
}

static void batch_clear(struct operation *operation)
{
    struct batch *batch = (struct batch *)operation;
    for (guint i = 0; i < batch->events->len; i++)
        event_unref(batch->events->pdata[i]);
    g_ptr_array_unref(batch->events);
    g_clear_pointer(&batch->lines, g_array_unref);
}

static bool read_lines(const struct request *request, struct batch *batch, size_t payload_max,
                       struct problem *problem)
{
    struct draft headers = {0};
    batch->lines = g_array_new(FALSE, FALSE, sizeof(int));
    bool valid = request_query(request, NULL, NULL, problem) &&
                 draft_read_headers(&headers, request, problem) &&
                 (!headers.idempotency_key ||
                  problem_set(problem, 422, "Idempotency-Key",
                              "In a batch, give each line its own idempotency_key instead.")) &&
                 batch_parse(request_body(request), request, headers.hops, payload_max,
                             batch->events, batch->lines, problem);
    draft_clear(&headers);
    return valid;
}

static bool vet(struct batch *batch)
{
    size_t passed =
        admission_vet(&batch->operation, (struct event **)batch->events->pdata, batch->events->len);
    return passed == batch->events->len || blame(batch, passed);
}

static void publish_batch(struct request *request, void *context)
{
    static const struct operation_kind kind = {sizeof(struct batch), ON_WRITER, batch_run,
                                               .clear = batch_clear};
    struct engine *engine = context;
    struct batch *batch = operation_new(engine, &kind, request_answer, request);
    struct problem *problem = &batch->operation.answer.problem;
    size_t payload_max = (size_t)engine->options.payload_max;
    batch->events = g_ptr_array_new();
    bool valid = admission_is_open(engine->admission, problem) &&
                 (content_mode_of(request) == MODE_BATCHED
                      ? cloudevents_read_batch(request, payload_max, batch->events, problem)
                      : read_lines(request, batch, payload_max, problem)) &&
                 vet(batch);
    size_t size = 0;
    g_free(request_take_body(request, &size));

    /* CloudEvents allows a batch to be empty. */
    if (valid && batch->events->len)
        admission_submit(engine->admission, &batch->operation,
                         (struct event **)batch->events->pdata, batch->events->len);
    else
        operation_submit_if(&batch->operation, valid);
}

static void publish(struct request *request, void *engine)
{
    enum content_mode mode = content_mode_of(request);
    if (mode == MODE_BATCHED)
        publish_batch(request, engine);
    else
        publish_one(request, engine, mode);
}

const struct route publish_routes[] = {
    {"POST", "/v1/events", publish, .body = BODY_PAYLOAD, .need = NEED_PUBLISH,
     .open_to = TO_TENANT, TAKES(.query = draft_query_fields)},
    {"POST", "/v1/events/batch", publish_batch, .body = BODY_BATCH, .need = NEED_PUBLISH,
     .open_to = TO_TENANT, TAKES(.body = draft_line_fields)},
    {0},
};
