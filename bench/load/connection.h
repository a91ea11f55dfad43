/* A loopback TCP connection that carries HTTP messages. Local failures exit the process. */
#pragma once

#include "loop.h"
#include "message.h"
#include "tls.h"

#include <glib.h>

/* Lives inside its owner. It can be opened again once closed. */
struct connection {
    struct loop *loop;
    /* The message is valid only during the call, which may close and reopen the connection. */
    void (*on_message)(void *owner, const struct message *message);
    /* The other end went away. The connection is closed, and the call may release it. */
    void (*on_hangup)(void *owner);
    void *owner;

    bool open;
    struct watch watch;
    SSL *session; /* NULL unless the owner has set one, which is then freed on closing */
    char *input;
    size_t input_size;
    size_t input_capacity;
    GString *unsent; /* NULL unless the socket is full */
};

/* Leaves the connection closed. */
void connection_init(struct connection *connection, struct loop *loop,
                     void (*on_message)(void *owner, const struct message *message),
                     void (*on_hangup)(void *owner), void *owner);

/* The address that is so many past 127.0.0.1. */
struct in_addr loopback_host(int host);

/* Returns a non-blocking listening socket. */
int connection_listen(int host, int port);

/* Returns false when nobody is waiting to be accepted. */
bool connection_accept(struct connection *connection, int listener_fd);
void connection_dial(struct connection *connection, int port);

/* Copies whatever the socket does not take at once. */
void connection_send(struct connection *connection, struct span bytes);
void connection_close(struct connection *connection);

/* Closes, and frees the buffer that messages point into. */
void connection_release(struct connection *connection);
