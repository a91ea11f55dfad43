#include "connection.h"

#include "fatal.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_BYTES = 4096 };

static void reserve_input(struct connection *connection, size_t capacity)
{
    if (capacity <= connection->input_capacity)
        return;
    connection->input = g_realloc(connection->input, capacity);
    connection->input_capacity = capacity;
}

/* Nobody here pipelines, so the input never holds more than one message. */
static void dispatch(struct connection *connection)
{
    struct message message;

    if (!message_parse(&message, (struct span){connection->input, connection->input_size})) {
        reserve_input(connection, message.size);
        return;
    }
    if (message.size != connection->input_size)
        fatal("the gateway sent bytes past the end of a message");
    connection->input_size = 0;
    connection->on_message(connection->owner, &message);
}

static ssize_t read_more(struct connection *connection)
{
    if (connection->input_size == connection->input_capacity)
        reserve_input(connection, connection->input_size + READ_BYTES);

    char *end = connection->input + connection->input_size;
    size_t room = connection->input_capacity - connection->input_size;
    return connection->session ? tls_receive(connection->session, end, room)
                               : recv(connection->watch.fd, end, room, MSG_DONTWAIT);
}

static void receive(struct connection *connection)
{
    ssize_t size;

    while ((size = read_more(connection)) > 0) {
        connection->input_size += (size_t)size;
        /* epoll says nothing of what OpenSSL has already read. */
        if (!connection->session || !SSL_has_pending(connection->session))
            break;
    }
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        connection_close(connection);
        connection->on_hangup(connection->owner);
    } else if (connection->input_size) {
        dispatch(connection);
    }
}

/* Returns how much was taken. A broken connection takes nothing, and the next read reports it. */
static size_t transmit(const struct connection *connection, struct span bytes)
{
    ssize_t size = connection->session ? tls_send(connection->session, bytes.data, bytes.size)
                                       : send(connection->watch.fd, bytes.data, bytes.size,
                                              MSG_DONTWAIT | MSG_NOSIGNAL);

    return size < 0 ? 0 : (size_t)size;
}

static void drop_unsent(struct connection *connection)
{
    if (connection->unsent)
        g_string_free(connection->unsent, TRUE);
    connection->unsent = NULL;
}

static void flush(struct connection *connection)
{
    GString *unsent = connection->unsent;

    g_string_erase(unsent, 0,
                   (gssize)transmit(connection, (struct span){unsent->str, unsent->len}));
    if (unsent->len == 0) {
        drop_unsent(connection);
        loop_want_output(connection->loop, &connection->watch, false);
    }
}

static void on_ready(void *owner, uint32_t epoll_events)
{
    struct connection *connection = owner;

    if (connection->unsent && (epoll_events & EPOLLOUT))
        flush(connection);
    if (connection->open && epoll_events != EPOLLOUT)
        receive(connection);
}

static void enable(int fd, int level, int option)
{
    const int on = 1;

    must(setsockopt(fd, level, option, &on, sizeof on), "set a socket option");
}

static void adopt(struct connection *connection, int fd)
{
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    connection->open = true;
    connection->watch = (struct watch){fd, on_ready, connection};
    loop_watch(connection->loop, &connection->watch);
}

struct in_addr loopback_host(int host)
{
    return (struct in_addr){htonl(INADDR_LOOPBACK + (unsigned)host)};
}

static struct sockaddr_in loopback(int host, int port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr = loopback_host(host),
    };
}

void connection_init(struct connection *connection, struct loop *loop,
                     void (*on_message)(void *owner, const struct message *message),
                     void (*on_hangup)(void *owner), void *owner)
{
    *connection = (struct connection){
        .loop = loop,
        .on_message = on_message,
        .on_hangup = on_hangup,
        .owner = owner,
    };
}

int connection_listen(int host, int port)
{
    struct sockaddr_in address = loopback(host, port);
    int fd = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "open a socket");

    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    must(bind(fd, (struct sockaddr *)&address, sizeof address), "bind the subscriber's port");
    must(listen(fd, SOMAXCONN), "listen");
    return fd;
}

bool connection_accept(struct connection *connection, int listener_fd)
{
    int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK);

    if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED))
        return false;
    adopt(connection, must(fd, "accept a connection"));
    return true;
}

void connection_dial(struct connection *connection, int port)
{
    struct sockaddr_in address = loopback(0, port);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0), "open a socket");

    must(connect(fd, (struct sockaddr *)&address, sizeof address), "connect to the gateway");
    adopt(connection, fd);
}

void connection_send(struct connection *connection, struct span bytes)
{
    if (!connection->unsent) {
        bytes = span_skip(bytes, transmit(connection, bytes));
        if (bytes.size == 0)
            return;
        connection->unsent = g_string_new(NULL);
        loop_want_output(connection->loop, &connection->watch, true);
    }
    g_string_append_len(connection->unsent, bytes.data, (gssize)bytes.size);
}

void connection_close(struct connection *connection)
{
    if (connection->open)
        close(connection->watch.fd);
    g_clear_pointer(&connection->session, SSL_free);
    connection->open = false;
    connection->input_size = 0;
    drop_unsent(connection);
}

void connection_release(struct connection *connection)
{
    connection_close(connection);
    g_free(connection->input);
}
