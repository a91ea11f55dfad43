#include "delivery/transport/transport.h"

#include "delivery/transport/courier.h"
#include "delivery/transport/errand.h"

#include <curl/curl.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { OVERFLOW_MS = 1000, OVERFLOW_RUN = 16 };

struct outbox {
    struct courier *courier;
    GQueue transfers;
    int64_t overflows_until_ms; /* by the steady clock */
};

struct transport {
    struct loop *loop;
    struct transport_options options;
    transfer_handler *handler;
    void *context;
    struct mailbox *finished;
    struct chore flush;
    int authorities; /* a file in memory, or -1 */
    char authorities_path[32];
    unsigned overflowed;
    int count;
    struct outbox outboxes[];
};

void transfer_rewind(struct transfer *transfer)
{
    g_clear_pointer(&transfer->bearer, g_ref_string_release);
    g_clear_pointer(&transfer->error, g_free);
    g_clear_pointer(&transfer->location, g_free);
    if (transfer->body)
        g_string_free(g_steal_pointer(&transfer->body), TRUE);
    transfer->status = 0;
    transfer->retry_after_ms = 0;
    transfer->cut = false;
}

void transfer_clear(struct transfer *transfer)
{
    transfer_rewind(transfer);
    subscription_unref(transfer->subscription);
    event_unref(transfer->event);
    g_free(transfer->completion_url);
    g_free(transfer->poll_url);
}

char *authorities_join(const char *added, const char *file)
{
    const char *path = file ? file : curl_version_info(CURLVERSION_NOW)->cainfo;
    g_autofree char *others = NULL;
    if (path)
        g_file_get_contents(path, &others, NULL, NULL);
    return g_strconcat(added, "\n", others, NULL);
}

/* libcurl takes one bundle, and caches it only if it is a file. */
static bool join_authorities(struct transport *transport, struct problem *problem)
{
    g_autofree char *added = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(transport->options.ca_file, &added, NULL, &error))
        return problem_set(problem, 500, NULL, "--ca-file: %s.", error->message);
    if (!strstr(added, "-----BEGIN CERTIFICATE-----"))
        return problem_set(problem, 500, NULL, "--ca-file: %s has no certificate in PEM form.",
                           transport->options.ca_file);

    g_autofree char *both = authorities_join(added, NULL);
    transport->authorities = memfd_create("authorities", MFD_CLOEXEC);
    if (write(transport->authorities, both, strlen(both)) != (ssize_t)strlen(both))
        return problem_set(problem, 500, NULL, "--ca-file: %s.", g_strerror(errno));
    g_snprintf(transport->authorities_path, sizeof transport->authorities_path, "/proc/self/fd/%d",
               transport->authorities);
    transport->options.ca_file = transport->authorities_path;
    return true;
}

static void on_finished(void *context, void *item)
{
    struct transport *transport = context;
    struct transfer *transfer = item;
    if (transfer->strained)
        transport->outboxes[transfer->courier].overflows_until_ms = clock_steady_ms() + OVERFLOW_MS;
    if (transfer->errand)
        transfer->errand->done(transfer->errand);
    else
        transport->handler(transport->context, transfer);
}

static void flush(struct chore *chore)
{
    struct transport *transport = OWNER(chore, struct transport, flush);
    for (int i = 0; i < transport->count; i++)
        courier_post(transport->outboxes[i].courier, &transport->outboxes[i].transfers);
}

static bool start_couriers(struct transport *transport, struct problem *problem)
{
    while (transport->count < transport->options.threads) {
        struct courier *courier = courier_start(&transport->options, transport->finished);
        if (!courier)
            return problem_set(problem, 422, NULL,
                               "--dns-server must be addresses, such as 10.0.0.2 or 10.0.0.2:5353, "
                               "separated by commas.");
        transport->outboxes[transport->count++].courier = courier;
    }
    return true;
}

struct transport *transport_start(struct loop *loop, const struct transport_options *options,
                                  transfer_handler *finished, void *context,
                                  struct problem *problem)
{
    struct transport *transport =
        g_malloc0(sizeof *transport + (size_t)options->threads * sizeof(struct outbox));
    *transport = (struct transport){loop,    *options,           finished,
                                    context, .flush.run = flush, .authorities = -1};
    transport->finished = mailbox_new(loop, on_finished, transport);
    if ((options->ca_file && !join_authorities(transport, problem)) ||
        !start_couriers(transport, problem))
        g_clear_pointer(&transport, transport_stop);
    return transport;
}

/*
 * A subscription has one courier, which keeps its connections warm and holds its OAuth token. While
 * that one has no time to spare, a busy subscription is dealt out among them all.
 */
static unsigned choose_courier(struct transport *transport, const struct transfer *transfer)
{
    unsigned count = (unsigned)transport->count;
    unsigned own = hash_id(&transfer->subscription->id) % count;
    bool overflows = transfer->express && !transfer->subscription->oauth.client_id &&
                     transport->outboxes[own].overflows_until_ms > clock_steady_ms();
    return overflows ? transport->overflowed++ / OVERFLOW_RUN % count : own;
}

void transport_send(struct transport *transport, struct transfer *transfer)
{
    transfer->courier = choose_courier(transport, transfer);
    queue_push(&transport->outboxes[transfer->courier].transfers, &transfer->link, transfer);
    chore_queue(transport->loop, &transport->flush);
}

void transport_stop(struct transport *transport)
{
    chore_cancel(transport->loop, &transport->flush);
    flush(&transport->flush);
    for (int i = 0; i < transport->count; i++)
        courier_stop(transport->outboxes[i].courier);
    mailbox_drain(transport->finished);
    mailbox_free(transport->finished);
    if (transport->authorities >= 0)
        close(transport->authorities);
    g_free(transport);
}
