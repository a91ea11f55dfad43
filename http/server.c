/* Driving libmicrohttpd from the loop, and bounding what clients can make us hold. */
#include "core/clock.h"
#include "core/units.h"
#include "http/internal.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HEAD_BYTES = 16 * KIB,
    SMALL_BODY_BYTES = 4 * KIB, /* these never wait: the limit on connections bounds them */
    BODY_BYTES_TOTAL = 16 * MIB,
    DRAIN_BYTES = 32 * MIB,
    SURPLUS_CONNECTIONS = 64, /* accepted only to be told that there are too many */
    QUEUE_MS = 5000,
    IDLE_MS = 75 * 1000,
    SURPLUS_MS = 1000,
    SWEEP_MS = 250,
    DAWDLE_MS = 1500,
    LINGERS_MAX = 16,
    LINGERING_MAX = 256,
};

static struct connection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void expect_within(struct connection *connection, int64_t wait_ms)
{
    connection->deadline_ms = clock_steady_ms() + (connection->surplus ? SURPLUS_MS : wait_ms);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = context;
    struct connection *connection = *slot;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        server->surplus -= connection->surplus;
        queue_remove(&server->connections, &connection->link);
        g_free(connection);
        return;
    }
    *slot = connection = g_new0(struct connection, 1);
    connection->fd = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->surplus =
        (int)server->connections.length - server->surplus >= server->options.connections_max;
    server->surplus += connection->surplus;
    expect_within(connection, server->options.request_timeout_ms);
    queue_push(&server->connections, &connection->link, connection);
}

/* Called when the request line has come. */
static void *on_request_line(void *context, const char *uri G_GNUC_UNUSED,
                             struct MHD_Connection *mhd)
{
    const struct server *server = context;
    struct connection *connection = connection_of(mhd);
    connection->in_request = true;
    connection->holds = NULL;
    connection->sweeps = 0;
    expect_within(connection, server->options.request_timeout_ms);
    return NULL;
}

/* Decoding is ours to do: here "%2F" would split the path and "%00" would cut it. */
static size_t keep_escapes(void *context G_GNUC_UNUSED, struct MHD_Connection *mhd G_GNUC_UNUSED,
                           char *text)
{
    return strlen(text);
}

void request_suspend(struct request *request)
{
    request->connection->deadline_ms = NEVER;
    MHD_suspend_connection(request->mhd);
}

void request_expect_progress(struct request *request)
{
    expect_within(request->connection, request->server->options.request_timeout_ms);
}

void request_resume(struct request *request)
{
    struct server *server = request->server;
    request_expect_progress(request);
    MHD_resume_connection(request->mhd);
    chore_queue(server->loop, &server->run);
}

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

static void shrink_reservation(struct request *request, size_t bytes)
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
    shrink_reservation(request, 0);
}

/* Closing on a client that is still sending can lose our answer, so most refusals hear it out. */
static bool must_refuse_at_once(const struct request *request)
{
    return request->answer.problem.status == 400 || request_length(request) > DRAIN_BYTES ||
           request_header(request, "Expect");
}

static enum MHD_Result on_head(struct request *request, const char *method, const char *path)
{
    request_route(request, method, path);
    if (request->answer.problem.status)
        return must_refuse_at_once(request) ? request_send_answer(request) : MHD_YES;

    if (bytes_wanted(request) > SMALL_BODY_BYTES)
        request->allowance = &request->server->allowances[request->route->authorize != NULL];
    return MHD_YES;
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

static enum MHD_Result on_body(struct request *request, const char *data, size_t *size)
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

/*
 * Suspending and resuming cost three system calls, and most answers come with the next commit.
 * Until a request is suspended, libmicrohttpd simply asks again on each run.
 */
static enum MHD_Result linger(struct request *request)
{
    struct server *server = request->server;
    if (request->lingers++ < LINGERS_MAX && server->lingering <= LINGERING_MAX)
        return MHD_YES;
    server->lingering--;
    request->stage = REQUEST_SUSPENDED;
    request_suspend(request);
    return MHD_YES;
}

static enum MHD_Result on_end(struct request *request)
{
    struct server *server = request->server;
    request->connection->in_request = false;
    if (request->stage == REQUEST_RECEIVING && server->stopping)
        problem_busy(&request->answer.problem, "The gateway is stopping.");
    if (request->stage == REQUEST_RECEIVING && !request->answer.problem.status) {
        shrink_reservation(request, request->received);
        request->stage = REQUEST_HANDLING;
        request->handled = true;
        server->handled++;
        request->route->handle(request, server->options.context);
    }
    if (request->stage != REQUEST_HANDLING)
        return request_send_answer(request);
    request->stage = REQUEST_LINGERING;
    request->connection->deadline_ms = NEVER;
    server->lingering++;
    return linger(request);
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *mhd, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *data, size_t *size, void **slot)
{
    struct request *request = *slot;
    if (request && request->stage == REQUEST_LINGERING)
        return linger(request);
    ((struct server *)server)->progressed = true;
    if (request)
        return *size ? on_body(request, data, size) : on_end(request);
    *slot = request = g_new0(struct request, 1);
    request->server = server;
    request->mhd = mhd;
    request->connection = connection_of(mhd);
    return on_head(request, method, path);
}

static void request_free(struct request *request)
{
    request->server->handled -= request->handled;
    request_release_body(request);
    answer_clear(&request->answer);
    stream_clear(&request->stream);
    g_clear_pointer(&request->headers, g_ptr_array_unref);
    g_free(request->segment);
    g_free(request->allow);
    g_free(request);
}

void server_answer(struct request *request)
{
    struct server *server = request->server;
    if (request->stage == REQUEST_ORPHANED) {
        request_free(request);
        return;
    }
    if (request->stage == REQUEST_SUSPENDED) {
        request_resume(request);
    } else if (request->stage == REQUEST_LINGERING) {
        server->lingering--;
        request_expect_progress(request);
        chore_queue(server->loop, &server->run);
    } else {
        g_assert(request->stage == REQUEST_HANDLING);
    }
    request->stage = REQUEST_ANSWERED;
}

static void on_completed(void *context, struct MHD_Connection *mhd G_GNUC_UNUSED, void **slot,
                         enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    struct server *server = context;
    struct request *request = g_steal_pointer(slot);
    server->progressed = true;
    if (!request)
        return;
    request->connection->in_request = false;
    expect_within(request->connection, IDLE_MS);
    if (request->stage != REQUEST_LINGERING) {
        request_free(request);
        return;
    }
    server->lingering--;
    request->stage = REQUEST_ORPHANED;
    request->connection = NULL;
    request->mhd = NULL;
}

static void shed_queued(struct server *server, int64_t queued_before_ms)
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

/* libmicrohttpd misses a hang-up that arrives together with the last bytes sent. */
static bool has_hung_up(const struct connection *connection)
{
    char byte;
    return recv(connection->fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 0;
}

/* Anyone can begin a request to a source, so one that dawdles must yield to those that wait. */
static bool is_in_the_way(const struct server *server, const struct connection *connection)
{
    const struct allowance *tokenless = &server->allowances[true];
    return connection->in_request && connection->deadline_ms != NEVER &&
           connection->holds == tokenless && tokenless->queued.head &&
           connection->sweeps * SWEEP_MS > DAWDLE_MS;
}

/* libmicrohttpd's own timeout starts again with every byte, so a slow sender never meets it. */
static void on_sweep(struct timer *timer)
{
    struct server *server = OWNER(timer, struct server, sweep);
    int64_t now_ms = clock_steady_ms();
    for (GList *link = server->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        if (connection->in_request && connection->deadline_ms != NEVER && connection->sweeps++ &&
            has_hung_up(connection))
            shutdown(connection->fd, SHUT_RDWR);
        if (connection->deadline_ms > now_ms && !is_in_the_way(server, connection))
            continue;
        struct problem problem;
        char limit[UNIT_TEXT_SIZE];
        problem_set(&problem, 408, NULL, "The request did not arrive in full within %s.",
                    duration_format(connection->deadline_ms > now_ms
                                        ? DAWDLE_MS
                                        : server->options.request_timeout_ms,
                                    limit));
        if (connection->in_request)
            connection_refuse(connection, &problem);
        else
            shutdown(connection->fd, SHUT_RDWR);
        connection->deadline_ms = NEVER;
    }
    shed_queued(server, now_ms - QUEUE_MS);
    timer_after(server->loop, timer, SWEEP_MS);
}

static void run(struct chore *chore)
{
    struct server *server = OWNER(chore, struct server, run);
    server->progressed = false;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG wait_ms = 0;
    if (MHD_get_timeout(server->daemon, &wait_ms) != MHD_YES)
        return;
    /* While a request lingers, the daemon always asks to be run again at once. */
    bool spinning = server->lingering && !server->progressed;
    timer_after(server->loop, &server->run_again, spinning ? 2 : (int64_t)MIN(wait_ms, SECOND_MS));
}

static void on_run_again(struct timer *timer)
{
    struct server *server = OWNER(timer, struct server, run_again);
    chore_queue(server->loop, &server->run);
}

static void on_ready(void *context, int fd G_GNUC_UNUSED, uint32_t events G_GNUC_UNUSED)
{
    struct server *server = context;
    chore_queue(server->loop, &server->run);
}

static int epoll_of(const struct server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

struct server *server_start(struct loop *loop, const struct server_options *options)
{
    struct server *server = g_new(struct server, 1);
    *server = (struct server){loop, *options, .run.run = run, .run_again.fire = on_run_again,
                              .sweep.fire = on_sweep};
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, options->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->connections_max + SURPLUS_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon)
        g_error("cannot start the HTTP server");
    loop_watch(loop, epoll_of(server), EPOLLIN, on_ready, server);
    chore_queue(loop, &server->run);
    timer_after(loop, &server->sweep, SWEEP_MS);
    return server;
}

void server_wind_down(struct server *server)
{
    server->stopping = true;
    close(MHD_quiesce_daemon(server->daemon));
    shed_queued(server, NEVER);
}

bool server_is_idle(const struct server *server)
{
    return server->handled == 0;
}

void server_stop(struct server *server)
{
    loop_unwatch(server->loop, epoll_of(server));
    MHD_stop_daemon(server->daemon);
    chore_cancel(server->loop, &server->run);
    timer_stop(&server->run_again);
    timer_stop(&server->sweep);
    g_free(server);
}
