/* Driving libmicrohttpd from the loop, and a request from its head to its answer. */
#include "core/clock.h"
#include "core/units.h"
#include "http/internal.h"

#include <string.h>
#include <sys/epoll.h>

#include <unistd.h>

enum { LINGERS_MAX = 16, LINGERING_MAX = 256 };

/* libmicrohttpd's memory for a connection holds the head, a record of each item in it, a copy of
 * the cookies, and then the head of the answer. */
enum { CONNECTION_BYTES = 16 * KIB, HEAD_BYTES_MAX = 15 * KIB, HEAD_ITEM_BYTES = 64 };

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

void request_resume(struct request *request)
{
    struct server *server = request->server;
    request_expect_progress(request);
    MHD_resume_connection(request->mhd);
    chore_queue(server->loop, &server->run);
}

/* Closing on a client that is still sending can lose our answer, so most refusals hear it out. */
static bool must_refuse_at_once(const struct request *request)
{
    return request->answer.problem.status == 400 || request_length(request) > DRAIN_BYTES ||
           request_header(request, "Expect");
}

/* With no room left for its answer, a request would be carried out and then hung up on. */
static bool head_fits(const struct request *request)
{
    const char *cookies = request_header(request, "Cookie");
    size_t items = (size_t)MHD_get_connection_values(
        request->mhd, MHD_HEADER_KIND | MHD_COOKIE_KIND | MHD_GET_ARGUMENT_KIND, NULL, NULL);
    size_t bytes =
        MHD_get_connection_info(request->mhd, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size;
    return bytes + (cookies ? strlen(cookies) : 0) + items * HEAD_ITEM_BYTES <= HEAD_BYTES_MAX;
}

static enum MHD_Result refuse_head(struct request *request)
{
    problem_set(&request->answer.problem, 431, NULL,
                "The URL and headers are larger than the limit of %dKiB, in which cookies count "
                "twice and each header, parameter or cookie adds %d bytes.",
                HEAD_BYTES_MAX / (int)KIB, HEAD_ITEM_BYTES);
    connection_refuse(request->connection, &request->answer.problem);
    return MHD_NO;
}

static enum MHD_Result on_head(struct request *request, const char *method, const char *path)
{
    request_route(request, method, path);
    if (!head_fits(request))
        return refuse_head(request);
    if (request->answer.problem.status)
        return must_refuse_at_once(request) ? request_send_answer(request) : MHD_YES;

    body_expect(request);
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
    if (request->stage == REQUEST_RECEIVING && !request->answer.problem.status &&
        actor_is_current(request->actor, &request->answer.problem)) {
        body_shrink(request, request->received);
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
        return *size ? body_receive(request, data, size) : on_end(request);
    *slot = request = g_new0(struct request, 1);
    request->server = server;
    request->mhd = mhd;
    request->connection = connection_of(mhd);
    request->connection->request = request;
    return on_head(request, method, path);
}

static void request_free(struct request *request)
{
    request->server->handled -= request->handled;
    request_release_body(request);
    answer_clear(&request->answer);
    stream_clear(&request->stream);
    g_clear_pointer(&request->headers, g_ptr_array_unref);
    actor_unref(request->actor);
    for (size_t i = 0; i < SEGMENTS_MAX; i++)
        g_free(request->segments[i]);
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
    request->connection->request = NULL;
    connection_expect_within(request->connection, IDLE_MS);
    if (request->stage != REQUEST_LINGERING) {
        request_free(request);
        return;
    }
    server->lingering--;
    request->stage = REQUEST_ORPHANED;
    request->connection = NULL;
    request->mhd = NULL;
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
                              .sweep.fire = connections_sweep};
    server->operator_actor = actor_new(&(struct actor){.scope = SCOPE_MANAGE});
    const struct tls *tls = options->tls;
    struct MHD_OptionItem encryption[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls ? (void *)tls_certificate(tls) : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, tls ? (void *)tls_key(tls) : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, options->listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)options->connections_max + SURPLUS_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_NOTIFY_CONNECTION, connection_on_change, server,
        MHD_OPTION_URI_LOG_CALLBACK, connection_on_request_line, server,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_ARRAY, tls ? encryption : &encryption[G_N_ELEMENTS(encryption) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon)
        g_error("cannot start the HTTP server");
    loop_watch(loop, epoll_of(server), EPOLLIN, on_ready, server);
    chore_queue(loop, &server->run);
    timer_after(loop, &server->sweep, 0);
    return server;
}

void server_wind_down(struct server *server)
{
    server->stopping = true;
    close(MHD_quiesce_daemon(server->daemon));
    bodies_shed(server, NEVER);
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
    actor_unref(server->operator_actor);
    g_free(server);
}
