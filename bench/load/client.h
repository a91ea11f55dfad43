/*
 * One keep-alive connection to the gateway, with one POST at a time. A request that gets 503 or
 * loses its connection is counted and sent again; any other failure exits the process.
 */
#pragma once

#include "connection.h"
#include "run.h"

/* Lives inside its owner. */
struct client {
    const struct run *run;
    int port;
    struct connection connection;
    GString *request;
    bool awaiting_answer;
    void (*on_success)(void *owner, int status, struct span body);
    void *owner;
};

/* Connects at once, so that connecting is not part of the measurement. */
void client_open(struct client *client, const struct run *run,
                 void (*on_success)(void *owner, int status, struct span body), void *owner);
void client_release(struct client *client);

/* A request is client_begin, any client_add_header, client_begin_body and client_send. */
void client_begin(struct client *client, const char *target);
void client_add_header(struct client *client, const char *name, const char *value);
/* Returns the buffer to append exactly `size` bytes to. */
GString *client_begin_body(struct client *client, size_t size);
void client_send(struct client *client);
