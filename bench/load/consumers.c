#include "consumers.h"

#include "client.h"
#include "fatal.h"

struct consumer {
    struct consumers *pool;
    struct client client;
    bool completing;
};

struct consumers {
    const struct run *run;
    char *pull_target;
    struct consumer *all;
    int count;
    int stopped;
    bool stopping;
};

static void post(struct client *client, const char *target, const char *body)
{
    client_begin(client, target);
    g_string_append(client_begin_body(client, strlen(body)), body);
    client_send(client);
}

static void pull(struct consumer *consumer)
{
    consumer->completing = false;
    if (consumer->pool->stopping)
        consumer->pool->stopped++;
    else
        post(&consumer->client, consumer->pool->pull_target,
             "{\"max\":100,\"wait\":\"1s\",\"lease\":\"30s\"}");
}

/*
 * Consumes one pulled delivery and returns its completion URL. The answer is scanned rather than
 * parsed: that is far cheaper, and it compares the payload's bytes instead of its meaning.
 */
static struct span take_delivery(const struct run *run, struct span *rest)
{
    int64_t event = 0;

    if (!span_cut(rest, "\"payload\":").data)
        return (struct span){0};

    enum payload_verdict verdict = payloads_check(run->payloads, rest, &event);
    ledger_note_arrival(run->ledger, verdict, event, 0);
    if (!span_cut(rest, "\"completion_url\":\"").data)
        fatal("a pulled payload is not followed by its completion_url");
    return span_cut(rest, "\"");
}

static void complete_or_pull(struct consumer *consumer, struct span pulled)
{
    GString *body = g_string_new("{\"data\":[");
    struct span url;

    while ((url = take_delivery(consumer->pool->run, &pulled)).data) {
        g_string_append(body, consumer->completing ? ",{" : "{");
        g_string_append(body, "\"status\":\"completed\",\"completion_url\":\"");
        g_string_append_len(body, url.data, (gssize)url.size);
        g_string_append(body, "\"}");
        consumer->completing = true;
    }
    g_string_append(body, "]}");

    if (consumer->completing)
        post(&consumer->client, "/v1/completions", body->str);
    else
        pull(consumer);
    g_string_free(body, TRUE);
}

static void on_answer(void *owner, int status G_GNUC_UNUSED, struct span body)
{
    struct consumer *consumer = owner;

    if (consumer->completing) {
        ledger_note_progress(consumer->pool->run->ledger);
        pull(consumer);
    } else {
        complete_or_pull(consumer, body);
    }
}

struct consumers *consumers_new(const struct run *run)
{
    const char *subscription = run->options->pull_subscription;
    struct consumers *consumers = g_new0(struct consumers, 1);

    consumers->run = run;
    if (!subscription)
        return consumers;

    consumers->pull_target = g_strdup_printf("/v1/subscriptions/%s/pull", subscription);
    consumers->count = run->options->consumers;
    consumers->all = g_new0(struct consumer, consumers->count);
    for (int i = 0; i < consumers->count; i++) {
        struct consumer *consumer = &consumers->all[i];

        consumer->pool = consumers;
        client_open(&consumer->client, run, on_answer, consumer);
        pull(consumer);
    }
    return consumers;
}

void consumers_free(struct consumers *consumers)
{
    for (int i = 0; i < consumers->count; i++)
        client_release(&consumers->all[i].client);
    g_free(consumers->all);
    g_free(consumers->pull_target);
    g_free(consumers);
}

bool consumers_wind_down(struct consumers *consumers)
{
    consumers->stopping = true;
    return consumers->stopped == consumers->count;
}
