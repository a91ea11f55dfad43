#include "client.h"

#include "fatal.h"

enum { STATUS_UNAVAILABLE = 503, LEAST_PAUSE_US = 100000, MOST_PAUSE_SECONDS = 3600 };

static void send_again(void *owner)
{
    client_send(owner);
}

static void send_after(struct client *client, int64_t seconds)
{
    int64_t pause_us = MIN(seconds, MOST_PAUSE_SECONDS) * G_USEC_PER_SEC;

    loop_call_at(client->run->loop, g_get_monotonic_time() + MAX(pause_us, LEAST_PAUSE_US),
                 send_again, client);
}

static void on_answer(void *owner, const struct message *answer)
{
    struct client *client = owner;
    int status = (int)span_number(answer->subject);
    bool asked = client->awaiting_answer;

    client->awaiting_answer = false;
    /* After an answer in mid-upload, the rest of the body would be read as the next request. */
    if (message_closes_connection(answer) || client->connection.unsent)
        connection_close(&client->connection);

    if (asked && status / 100 == 2) {
        client->on_success(client->owner, status, answer->body);
    } else if (asked && status == STATUS_UNAVAILABLE && answer->retry_after.data) {
        client->run->ledger->refused++;
        send_after(client, span_number(answer->retry_after));
    } else {
        fatal("the gateway answered %d to %.*s: %.*s", status,
              (int)strcspn(client->request->str, "\r"), client->request->str,
              (int)answer->body.size, answer->body.data);
    }
}

static void on_hangup(void *owner)
{
    struct client *client = owner;

    if (!client->awaiting_answer)
        return;
    client->awaiting_answer = false;
    client->run->ledger->dropped++;
    send_after(client, 0);
}

void client_open(struct client *client, const struct run *run,
                 void (*on_success)(void *owner, int status, struct span body), void *owner)
{
    static unsigned opened;
    const struct options *options = run->options;
    *client = (struct client){
        .run = run,
        .port = opened++ % 2 && options->second_port ? options->second_port : options->gateway_port,
        .request = g_string_new(NULL),
        .on_success = on_success,
        .owner = owner,
    };
    connection_init(&client->connection, run->loop, on_answer, on_hangup, client);
    connection_dial(&client->connection, client->port);
}

void client_release(struct client *client)
{
    connection_release(&client->connection);
    g_string_free(client->request, TRUE);
}

void client_begin(struct client *client, const char *target)
{
    GString *request = client->request;
    const char *token = client->run->options->token;

    g_string_assign(request, "POST ");
    g_string_append(request, target);
    g_string_append(request, " HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json");
    if (token) {
        client_add_header(client, "Authorization", "Bearer ");
        g_string_append(request, token);
    }
}

void client_add_header(struct client *client, const char *name, const char *value)
{
    g_string_append(client->request, "\r\n");
    g_string_append(client->request, name);
    g_string_append(client->request, ": ");
    g_string_append(client->request, value);
}

GString *client_begin_body(struct client *client, size_t size)
{
    char digits[24];

    g_snprintf(digits, sizeof digits, "%zu", size);
    client_add_header(client, "Content-Length", digits);
    return g_string_append(client->request, "\r\n\r\n");
}

void client_send(struct client *client)
{
    if (!client->connection.open)
        connection_dial(&client->connection, client->port);
    client->awaiting_answer = true;
    connection_send(&client->connection, (struct span){client->request->str, client->request->len});
}
