#include "admin/call.h"

#include "core/emit.h"

struct listing {
    struct call *call;
    call_writer *write;
    int64_t found;
};

struct call *call_new(struct request *request, struct engine *engine,
                      const struct operation_kind *kind, const char *prefix)
{
    struct call *call = operation_new(engine, kind, request_answer, request);
    call->id = prefix ? request_id(request, prefix) : 0;
    return call;
}

static void submit_if(struct call *call, bool valid)
{
    struct problem *problem = &call->operation.answer.problem;
    if (valid && call->search.until_ms && call->search.until_ms < call->search.since_ms)
        valid = problem_set(problem, 422, "until", "until is before since.");
    operation_submit_if(&call->operation,
                        valid && !problem->status &&
                            actor_confine(call->operation.actor, &call->search.tenant, problem));
}

void call_with_query(struct call *call, const struct field *fields)
{
    submit_if(call,
              request_query(call->operation.caller, fields, call, &call->operation.answer.problem));
}

void call_with_fields(struct call *call, const struct field *fields)
{
    static const struct field none[] = {{0}};
    submit_if(call, request_document(call->operation.caller, fields ? fields : none, call,
                                     &call->operation.answer.problem));
}

void call_with_document(struct call *call)
{
    call->document = request_json(call->operation.caller, &call->operation.answer.problem);
    submit_if(call, call->document != NULL);
}

static void list_one(void *context, const struct resource *resource)
{
    struct listing *listing = context;
    if (++listing->found > listing->call->limit)
        return;
    listing->call->cursor = resource->id;
    listing->write(listing->call, resource->document);
}

void call_list(struct call *call, enum resource_kind kind, const char *prefix, call_writer *write)
{
    struct listing listing = {call, write, 0};
    GString *out = answer_start(&call->operation.answer, 200);
    emit_list_open(out);
    store_visit_resources(call->operation.journal.store, kind, call->search.tenant, call->cursor,
                          (size_t)call->limit + 1, list_one, &listing);
    char next[ID_TEXT_SIZE];
    emit_list_close(out,
                    listing.found > call->limit ? id_format(prefix, call->cursor, next) : NULL);
}

void call_clear(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    json_decref(call->document);
    g_free(call->search.tenant);
    g_free(call->search.type);
    g_free(call->search.key);
    g_free(call->cursor_text);
    g_free(call->name);
    event_unref(call->event);
}

bool call_require_payload(struct operation *operation, const struct event *event)
{
    return !event->erased || problem_set(&operation->answer.problem, 410, NULL,
                                         "This event's payload has been erased.");
}
