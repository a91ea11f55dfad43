#include "subscriber.h"

#include "connection.h"
#include "verifier.h"

#include <unistd.h>

struct subscriber {
    const struct run *run;
    struct watch listener;
    struct verifier *verifier; /* NULL when deliveries are not signed */
    GHashTable *callers;
};

/* One connection from the gateway. */
struct caller {
    struct subscriber *subscriber;
    struct connection connection;
};

static void check_delivery(const struct subscriber *subscriber, const struct message *request)
{
    struct ledger *ledger = subscriber->run->ledger;
    struct span body = request->body;
    struct span path = request->subject;
    int64_t event = 0;
    enum payload_verdict verdict = payloads_check(subscriber->run->payloads, &body, &event);

    if (verdict == PAYLOAD_INTACT && body.size > 0)
        verdict = PAYLOAD_CORRUPT;
    span_cut(&path, "/");
    ledger_note_arrival(ledger, verdict, event, span_number(path));
    if (subscriber->verifier && !verifier_accepts(subscriber->verifier, request))
        ledger->bad_signatures++;
}

static void on_request(void *owner, const struct message *request)
{
    struct caller *caller = owner;

    check_delivery(caller->subscriber, request);
    connection_send(&caller->connection, span_of("HTTP/1.1 204 No Content\r\n\r\n"));
}

static void on_hangup(void *owner)
{
    struct caller *caller = owner;

    g_hash_table_remove(caller->subscriber->callers, caller);
}

static void caller_free(void *owner)
{
    struct caller *caller = owner;

    connection_release(&caller->connection);
    g_free(caller);
}

static void accept_callers(void *owner, uint32_t epoll_events G_GNUC_UNUSED)
{
    struct subscriber *subscriber = owner;

    for (;;) {
        struct caller *caller = g_new(struct caller, 1);

        caller->subscriber = subscriber;
        connection_init(&caller->connection, subscriber->run->loop, on_request, on_hangup, caller);
        if (!connection_accept(&caller->connection, subscriber->listener.fd)) {
            caller_free(caller);
            return;
        }
        g_hash_table_add(subscriber->callers, caller);
    }
}

struct subscriber *subscriber_new(const struct run *run)
{
    struct subscriber *subscriber = g_new(struct subscriber, 1);

    *subscriber = (struct subscriber){
        .run = run,
        .listener = {connection_listen(run->options->subscriber_port), accept_callers, subscriber},
        .verifier = run->options->secret ? verifier_new(run->options->secret) : NULL,
        .callers = g_hash_table_new_full(NULL, NULL, caller_free, NULL),
    };
    loop_watch(run->loop, &subscriber->listener);
    return subscriber;
}

void subscriber_free(struct subscriber *subscriber)
{
    close(subscriber->listener.fd);
    g_hash_table_destroy(subscriber->callers);
    if (subscriber->verifier)
        verifier_free(subscriber->verifier);
    g_free(subscriber);
}
