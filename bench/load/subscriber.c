#include "subscriber.h"

#include "connection.h"
#include "verifier.h"

#include <unistd.h>

struct host {
    struct subscriber *subscriber;
    struct watch listener;
    X509 *certificate; /* NULL without TLS */
};

struct subscriber {
    const struct run *run;
    struct host *hosts;
    struct tls *tls;           /* or NULL */
    struct verifier *verifier; /* NULL when deliveries are not signed */
    GHashTable *callers;
    GQueue unanswered; /* callers, the longest waiting first */
};

/* One connection from the gateway. */
struct caller {
    struct subscriber *subscriber;
    struct connection connection;
    int64_t due_us; /* of its answer; 0 if it is owed none */
    GList link;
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

static void answer(struct caller *caller)
{
    connection_send(&caller->connection,
                    span_of(caller->subscriber->run->options->hang_up
                                ? "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"
                                : "HTTP/1.1 204 No Content\r\n\r\n"));
}

static void answer_those_due(void *owner)
{
    struct subscriber *subscriber = owner;

    for (struct caller *caller; (caller = g_queue_peek_head(&subscriber->unanswered)) &&
                                caller->due_us <= g_get_monotonic_time();) {
        g_queue_pop_head_link(&subscriber->unanswered);
        caller->due_us = 0;
        answer(caller);
        ledger_note_progress(subscriber->run->ledger);
    }
}

static void on_request(void *owner, const struct message *request)
{
    struct caller *caller = owner;
    struct subscriber *subscriber = caller->subscriber;
    int64_t delay_ms = subscriber->run->options->answer_ms;

    check_delivery(subscriber, request);
    if (!delay_ms) {
        answer(caller);
        return;
    }
    caller->due_us = g_get_monotonic_time() + delay_ms * 1000;
    g_queue_push_tail_link(&subscriber->unanswered, &caller->link);
    loop_call_at(subscriber->run->loop, caller->due_us, answer_those_due, subscriber);
}

static void on_hangup(void *owner)
{
    struct caller *caller = owner;

    g_hash_table_remove(caller->subscriber->callers, caller);
}

static void caller_free(void *owner)
{
    struct caller *caller = owner;

    if (caller->due_us)
        g_queue_unlink(&caller->subscriber->unanswered, &caller->link);
    connection_release(&caller->connection);
    g_free(caller);
}

static void accept_callers(void *owner, uint32_t epoll_events G_GNUC_UNUSED)
{
    const struct host *host = owner;
    struct subscriber *subscriber = host->subscriber;

    for (;;) {
        struct caller *caller = g_new(struct caller, 1);
        struct connection *connection = &caller->connection;

        *caller = (struct caller){.subscriber = subscriber, .link.data = caller};
        connection_init(connection, subscriber->run->loop, on_request, on_hangup, caller);
        if (!connection_accept(connection, host->listener.fd)) {
            caller_free(caller);
            return;
        }
        if (host->certificate)
            connection->session =
                tls_accept(subscriber->tls, host->certificate, connection->watch.fd);
        subscriber->run->ledger->connections++;
        g_hash_table_add(subscriber->callers, caller);
    }
}

struct subscriber *subscriber_new(const struct run *run)
{
    const struct options *options = run->options;
    struct subscriber *subscriber = g_new(struct subscriber, 1);

    *subscriber = (struct subscriber){
        .run = run,
        .hosts = g_new0(struct host, options->hosts),
        .tls = options->authority ? tls_new(options->authority) : NULL,
        .verifier = options->secret ? verifier_new(options->secret) : NULL,
        .callers = g_hash_table_new_full(NULL, NULL, caller_free, NULL),
    };
    for (int i = 0; i < options->hosts; i++) {
        struct host *host = &subscriber->hosts[i];

        *host = (struct host){
            subscriber,
            {connection_listen(i, options->subscriber_port), accept_callers, host},
            subscriber->tls ? tls_issue(subscriber->tls, loopback_host(i)) : NULL,
        };
        loop_watch(run->loop, &host->listener);
    }
    return subscriber;
}

bool subscriber_has_answered(const struct subscriber *subscriber)
{
    return subscriber->unanswered.length == 0;
}

void subscriber_free(struct subscriber *subscriber)
{
    for (int i = 0; i < subscriber->run->options->hosts; i++) {
        close(subscriber->hosts[i].listener.fd);
        X509_free(subscriber->hosts[i].certificate);
    }
    g_hash_table_destroy(subscriber->callers);
    g_clear_pointer(&subscriber->verifier, verifier_free);
    g_clear_pointer(&subscriber->tls, tls_free);
    g_free(subscriber->hosts);
    g_free(subscriber);
}
