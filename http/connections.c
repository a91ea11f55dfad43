/* Counting connections, and closing those whose clients take too long. */
#include "core/clock.h"
#include "http/internal.h"

#include <sys/socket.h>

enum { QUEUE_MS = 5000, SURPLUS_MS = 1000, SWEEP_MS = 250, DAWDLE_MS = 1500 };

struct connection *connection_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

void connection_expect_within(struct connection *connection, int64_t wait_ms)
{
    connection->deadline_ms = clock_steady_ms() + (connection->surplus ? SURPLUS_MS : wait_ms);
}

void connection_on_change(void *context, struct MHD_Connection *mhd, void **slot,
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
    if (server->options.tls) {
        connection->encrypted = mhd;
        tls_accept(server->options.tls, mhd);
    }
    connection->surplus =
        (int)server->connections.length - server->surplus >= server->options.connections_max;
    server->surplus += connection->surplus;
    connection_expect_within(connection, server->options.request_timeout_ms);
    queue_push(&server->connections, &connection->link, connection);
}

/* Called when the request line has come. */
void *connection_on_request_line(void *context, const char *uri G_GNUC_UNUSED,
                                 struct MHD_Connection *mhd)
{
    const struct server *server = context;
    struct connection *connection = connection_of(mhd);
    connection->in_request = true;
    connection->holds = NULL;
    connection->sweeps = 0;
    connection_expect_within(connection, server->options.request_timeout_ms);
    return NULL;
}

void request_expect_progress(struct request *request)
{
    connection_expect_within(request->connection, request->server->options.request_timeout_ms);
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
void connections_sweep(struct timer *timer)
{
    struct server *server = OWNER(timer, struct server, sweep);
    int64_t now_ms = clock_steady_ms();
    for (GList *link = server->connections.head; link; link = link->next) {
        struct connection *connection = link->data;
        guard_review(connection);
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
    bodies_shed(server, now_ms - QUEUE_MS);
    timer_after(server->loop, timer, SWEEP_MS);
}
