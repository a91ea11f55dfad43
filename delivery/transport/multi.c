#include "delivery/transport/multi.h"

#include "delivery/transport/pools.h"
#include "subscriptions/network.h"

#include <sys/epoll.h>
#include <unistd.h>

struct socket {
    bool ours;   /* we opened it, so we will hear when it is closed */
    bool wanted; /* libcurl is waiting on it */
};

struct multi {
    struct loop *loop;
    bool guarded;
    const GArray *allowed;
    handle_finished *finished;
    CURLM *curl;
    GArray *sockets; /* by descriptor */
    int connections;
    int handles;
    struct timer timeout;
    struct chore start;
};

static struct socket *socket_of(struct multi *multi, int fd)
{
    if ((guint)fd >= multi->sockets->len)
        g_array_set_size(multi->sockets, (guint)fd + 1);
    return &g_array_index(multi->sockets, struct socket, fd);
}

static void act(struct multi *multi, curl_socket_t fd, int events)
{
    int count = 0;
    curl_multi_socket_action(multi->curl, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(multi->curl, &count));) {
        CURL *handle = message->easy_handle;
        CURLcode code = message->data.result;
        multi_remove(multi, handle);
        multi->finished(handle, code);
    }
}

static void on_timeout(struct timer *timer)
{
    act(OWNER(timer, struct multi, timeout), CURL_SOCKET_TIMEOUT, 0);
}

static void on_start(struct chore *chore)
{
    act(OWNER(chore, struct multi, start), CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer_change(CURLM *curl G_GNUC_UNUSED, long timeout_ms, void *context)
{
    struct multi *multi = context;
    if (timeout_ms == 0)
        chore_queue(multi->loop, &multi->start);
    else if (timeout_ms > 0)
        /* libcurl does not ask again if it is woken a fraction of a millisecond early. */
        timer_after(multi->loop, &multi->timeout, timeout_ms + 1);
    return 0;
}

static void on_ready(void *context, int fd, uint32_t events)
{
    struct multi *multi = context;
    if (!socket_of(multi, fd)->wanted) {
        loop_unwatch(multi->loop, fd);
        return;
    }
    act(multi, fd,
        (events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
            (events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
}

static int on_socket_change(CURL *handle G_GNUC_UNUSED, curl_socket_t fd, int what, void *context,
                            void *unused G_GNUC_UNUSED)
{
    struct multi *multi = context;
    struct socket *socket = socket_of(multi, fd);
    socket->wanted = what != CURL_POLL_REMOVE;

    /* An idle connection stays watched, which saves two system calls on its next request. */
    if (socket->wanted)
        loop_watch(multi->loop, fd,
                   (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                   on_ready, multi);
    else if (!socket->ours)
        loop_unwatch(multi->loop, fd);
    return 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose G_GNUC_UNUSED,
                                 struct curl_sockaddr *peer)
{
    /* Addresses were vetted when resolved. This holds even if libcurl came by another. */
    struct multi *multi = context;
    struct address address;
    if (multi->guarded &&
        !(address_from_socket(&peer->addr, &address) && network_allows(multi->allowed, &address)))
        return CURL_SOCKET_BAD;

    int fd = socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    if (fd >= 0)
        *socket_of(multi, fd) = (struct socket){.ours = true};
    multi->connections += fd >= 0;
    return fd;
}

static int close_socket(void *context, curl_socket_t fd)
{
    struct multi *multi = context;
    multi->connections -= socket_of(multi, fd)->ours;
    *socket_of(multi, fd) = (struct socket){0};
    loop_unwatch(multi->loop, fd);
    return close(fd);
}

void multi_adopt(struct multi *multi, CURL *handle)
{
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, multi);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(handle, CURLOPT_CLOSESOCKETDATA, multi);
}

void multi_add(struct multi *multi, CURL *handle)
{
    multi->handles++;
    if (curl_multi_add_handle(multi->curl, handle) != CURLM_OK)
        g_error("libcurl refused a transfer");
}

void multi_remove(struct multi *multi, CURL *handle)
{
    multi->handles--;
    curl_multi_remove_handle(multi->curl, handle);
}

int multi_spare_connections(const struct multi *multi)
{
    return multi->connections - multi->handles;
}

struct multi *multi_new(struct loop *loop, bool guarded, const GArray *allowed_networks,
                        handle_finished *finished)
{
    struct multi *multi = g_new(struct multi, 1);
    *multi = (struct multi){loop,
                            guarded,
                            allowed_networks,
                            finished,
                            curl_multi_init(),
                            g_array_new(FALSE, TRUE, sizeof(struct socket)),
                            .timeout.fire = on_timeout,
                            .start.run = on_start};
    curl_multi_setopt(multi->curl, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(multi->curl, CURLMOPT_SOCKETDATA, multi);
    curl_multi_setopt(multi->curl, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(multi->curl, CURLMOPT_TIMERDATA, multi);
    curl_multi_setopt(multi->curl, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    /* libcurl applies this to each pool. */
    curl_multi_setopt(multi->curl, CURLMOPT_MAXCONNECTS, (long)POOL_TRANSFERS);
    return multi;
}

void multi_free(struct multi *multi)
{
    curl_multi_cleanup(multi->curl);
    timer_stop(&multi->timeout);
    chore_cancel(multi->loop, &multi->start);
    g_array_unref(multi->sockets);
    g_free(multi);
}
