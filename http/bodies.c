/* Receiving the bodies of requests, within a bound on the memory that they take together. */
#include "core/clock.h"
#include "http/internal.h"

enum {
    SMALL_BODY_BYTES = 4 * KIB, /* these never wait: the limit on connections bounds them */
    BODY_BYTES_TOTAL = 16 * MIB,
};

static size_t bytes_wanted(const struct request *request)
{
    int64_t length = request_length(request);
    return length < 0 ? request->body_max : (size_t)length;
}

static bool reserve_body(struct request *request)
{
    struct allowance *allowance = request->allowance;
    size_t wanted = bytes_wanted(request);
    if (allowance->reserved && allowance->reserved + wanted > BODY_BYTES_TOTAL)
        return false;
    allowance->reserved += request->reserved = wanted;
    request->connection->sweeps = 0;
    request->connection->holds = allowance;
    return true;
}

static void leave_queue(struct request *request)
{
    queue_remove(&request->allowance->queued, &request->link);
    request->stage = REQUEST_RECEIVING;
    request_resume(request);
}

void body_shrink(struct request *request, size_t bytes)
{
    struct allowance *allowance = request->allowance;
    if (request->reserved <= bytes)
        return;
    allowance->reserved -= request->reserved - bytes;
    request->reserved = bytes;
    for (struct request *next;
         (next = g_queue_peek_head(&allowance->queued)) && reserve_body(next);)
        leave_queue(next);
}

void request_release_body(struct request *request)
{
    if (request->body)
        g_string_free(g_steal_pointer(&request->body), TRUE);
    body_shrink(request, 0);
}

void body_expect(struct request *request)
{
    bool stranger = !request->actor || request->actor->portal;
    if (bytes_wanted(request) > SMALL_BODY_BYTES)
        request->allowance = &request->server->allowances[stranger];
}

/* Returns false if the request must wait for memory first. */
static bool may_receive(struct request *request)
{
    struct server *server = request->server;
    if (!request->allowance || request->reserved || request->answer.problem.status ||
        server->stopping || (!request->allowance->queued.head && reserve_body(request)))
        return true;
    request->stage = REQUEST_QUEUED;
    request->queued_ms = clock_steady_ms();
    queue_push(&request->allowance->queued, &request->link, request);
    request_suspend(request);
    return false;
}

/* g_string_sized_new would round up to a power of two, and the body may be held for long. */
static GString *body_new(size_t size)
{
    GString *body = g_string_new(NULL);
    body->allocated_len = MAX(body->allocated_len, size + 1);
    body->str = g_realloc(body->str, body->allocated_len);
    return body;
}

enum MHD_Result body_receive(struct request *request, const char *data, size_t *size)
{
    if (!may_receive(request))
        return MHD_YES;
    request->received += *size;
    if (!request->answer.problem.status && request->received > request->body_max)
        request_set_too_large(request);

    if (!request->answer.problem.status) {
        if (!request->body)
            request->body = body_new((size_t)MAX(request_length(request), 0));
        g_string_append_len(request->body, data, (gssize)*size);
    } else if (request->received > request->body_max + DRAIN_BYTES) {
        connection_refuse(request->connection, &request->answer.problem);
        return MHD_NO;
    }
    *size = 0;
    return MHD_YES;
}

void bodies_shed(struct server *server, int64_t queued_before_ms)
{
    for (size_t i = 0; i < G_N_ELEMENTS(server->allowances); i++) {
        for (struct request *request;
             (request = g_queue_peek_head(&server->allowances[i].queued)) &&
             request->queued_ms < queued_before_ms;) {
            problem_busy(&request->answer.problem,
                         "The gateway is overloaded, and this request was not taken. Try again.");
            leave_queue(request);
        }
    }
}
