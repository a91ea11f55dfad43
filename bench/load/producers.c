#include "producers.h"

#include "client.h"

struct producer {
    struct producers *pool;
    struct client client;
    GList idle_link;
    int64_t sent_us;
};

struct producers {
    const struct run *run;
    char *target;
    char *line_opening; /* what precedes each payload in a batch, or in a message */
    struct producer *all;
    GQueue idle;
};

static void on_accepted(void *owner, int status, struct span body G_GNUC_UNUSED)
{
    struct producer *producer = owner;
    const struct run *run = producer->pool->run;

    ledger_note_acceptance(run->ledger, status, MAX(run->options->batch_events, 1),
                           producer->sent_us);
    g_queue_push_tail_link(&producer->pool->idle, &producer->idle_link);
}

struct producers *producers_new(const struct run *run)
{
    const struct options *options = run->options;
    struct producers *producers = g_new0(struct producers, 1);

    producers->run = run;
    if (options->svix_application)
        producers->target =
            g_strdup_printf("/api/v1/app/%s/msg?with_content=false", options->svix_application);
    else
        producers->target = g_strconcat("/v1/events?type=", options->type,
                                        options->query ? "&" : NULL, options->query, NULL);
    producers->line_opening = g_strdup_printf(
        "{\"%s\":\"%s\",\"payload\":", options->svix_application ? "eventType" : "type",
        options->type);
    producers->all = g_new0(struct producer, options->connections);
    for (int i = 0; i < options->connections; i++) {
        struct producer *producer = &producers->all[i];

        producer->pool = producers;
        producer->idle_link.data = producer;
        client_open(&producer->client, run, on_accepted, producer);
        g_queue_push_tail_link(&producers->idle, &producer->idle_link);
    }
    return producers;
}

void producers_free(struct producers *producers)
{
    for (int i = 0; i < producers->run->options->connections; i++)
        client_release(&producers->all[i].client);
    g_free(producers->all);
    g_free(producers->target);
    g_free(producers->line_opening);
    g_free(producers);
}

static void begin_for_addressee(struct client *client, int64_t event)
{
    const struct options *options = client->run->options;
    int addressee = options_addressee(options, event);
    char target[256];

    g_snprintf(target, sizeof target, "/v1/events?type=%s.%d&tenant=t%d", options->type,
               addressee / options->tenants, addressee % options->tenants);
    client_begin(client, target);
}

static void write_event(struct producer *producer)
{
    const struct run *run = producer->pool->run;
    struct client *client = &producer->client;
    int64_t event = run->ledger->published++;

    if (run->options->tenants)
        begin_for_addressee(client, event);
    else
        client_begin(client, producer->pool->target);
    if (run->options->idempotency_keys) {
        char *key = g_uuid_string_random();
        client_add_header(client, "Idempotency-Key", key);
        g_free(key);
    }
    const char *opening = run->options->svix_application ? producer->pool->line_opening : "";
    const char *ending = *opening ? "}" : "";
    GString *body = client_begin_body(
        client, strlen(opening) + payloads_size(run->payloads, event) + strlen(ending));
    payloads_append(run->payloads, event, g_string_append(body, opening));
    g_string_append(body, ending);
}

static void write_batch(struct producer *producer)
{
    static const char line_ending[] = "}\n";
    const struct run *run = producer->pool->run;
    const char *line_opening = producer->pool->line_opening;
    int64_t first = run->ledger->published;
    size_t size = 0;

    run->ledger->published += run->options->batch_events;
    for (int64_t event = first; event < run->ledger->published; event++)
        size += strlen(line_opening) + payloads_size(run->payloads, event) + strlen(line_ending);

    client_begin(&producer->client, "/v1/events/batch");
    GString *body = client_begin_body(&producer->client, size);
    for (int64_t event = first; event < run->ledger->published; event++) {
        g_string_append(body, line_opening);
        payloads_append(run->payloads, event, body);
        g_string_append(body, line_ending);
    }
}

static void publish_next(struct producer *producer)
{
    if (producer->pool->run->options->batch_events)
        write_batch(producer);
    else
        write_event(producer);
    producer->sent_us = g_get_monotonic_time();
    client_send(&producer->client);
}

bool producers_are_done(const struct producers *producers)
{
    const struct options *options = producers->run->options;
    const struct ledger *ledger = producers->run->ledger;

    if (options->events)
        return ledger->published >= options->events;

    /* At a fixed rate late events are still sent, or a stall at the end would go unmeasured. */
    int64_t next_us =
        options->rate ? ledger_due_us(ledger, ledger->published) : g_get_monotonic_time();
    return (double)(next_us - ledger->started_us) >= options->seconds * G_USEC_PER_SEC;
}

static bool may_publish(const struct producers *producers)
{
    int max_backlog = producers->run->options->max_backlog;

    if (max_backlog && ledger_owed(producers->run->ledger) >= max_backlog)
        return false;
    return producers->idle.length > 0 && !producers_are_done(producers);
}

int64_t producers_publish(struct producers *producers)
{
    const struct ledger *ledger = producers->run->ledger;

    while (may_publish(producers)) {
        int64_t due_us = ledger_due_us(ledger, ledger->published);

        if (due_us > g_get_monotonic_time())
            return due_us;
        publish_next(g_queue_pop_head_link(&producers->idle)->data);
    }
    return INT64_MAX;
}
