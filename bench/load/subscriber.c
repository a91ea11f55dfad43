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

/* `bytes` must be a payload and then exactly `ending`. */
static void check_payload(const struct run *run, struct span bytes, const char *ending,
                          int64_t subscriber)
{
    int64_t event = 0;
    enum payload_verdict verdict = payloads_check(run->payloads, &bytes, &event);

    if (verdict == PAYLOAD_INTACT &&
        !(bytes.size == strlen(ending) && span_starts_with(bytes, span_of(ending))))
        verdict = PAYLOAD_CORRUPT;
    ledger_note_arrival(run->ledger, verdict, event, subscriber);
}

static void check_rows(const struct run *run, struct span rows, int64_t subscriber)
{
    for (struct span row; (row = span_cut(&rows, "\n")).data;) {
        span_cut(&row, "\"payload\":");
        check_payload(run, row, "}", subscriber);
    }
    run->ledger->corrupt += rows.size > 0;
}

static void check_delivery(const struct subscriber *subscriber, const struct message *request)
{
    const struct run *run = subscriber->run;
    struct span path = request->subject;

    span_cut(&path, "/");
    if (run->options->batch_events)
        check_rows(run, request->body, span_number(path));
    else
        check_payload(run, request->body, "", span_number(path));
    if (subscriber->verifier && !verifier_accepts(subscriber->verifier, request))
        run->ledger->bad_signatures++;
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
