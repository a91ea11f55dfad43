#include "delivery/transport/courier.h"

#include "delivery/transport/bearers.h"
#include "delivery/transport/errand.h"
#include "delivery/transport/exchange.h"
#include "delivery/transport/identity.h"
#include "delivery/transport/pools.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    SPARE_TRIPS_MAX = 512,

    NICENESS = 5,
    LOOKUP_CHECK_MS = 250,
    /*
     * Responses are read between turns. So when the processor is the limit, a few warm connections
     * carry everything, and each connection fewer makes every libcurl transfer cheaper.
     */
    STARTS_PER_TURN = 8,
};

struct courier {
    const struct transport_options *options;
    pthread_t thread;
    struct loop *loop;
    struct mailbox *inbox;
    struct resolver *resolver;
    struct multi *multi;
    struct pools *pools;
    struct bearers *bearers;
    GQueue arrived; /* transfers not yet started */

    struct timer next_turn;
    GQueue trips;
    GQueue spare_trips; /* kept for their libcurl handles */

    struct mailbox *finished;
    GQueue outgoing;
    struct chore flush;
    struct transfer stop; /* posted to say that no more will come */
};

/* A transfer on its way. */
struct trip {
    struct courier *courier;
    struct exchange exchange;
    struct lookup lookup;
    struct timer lookup_check;
    struct berth berth;
    int64_t claimed_ms; /* by the steady clock, if it had to wait for its berth */
    GList link;
};

static void trip_free(struct trip *trip)
{
    exchange_close(&trip->exchange);
    g_free(trip);
}

static void hand_back(struct courier *courier, struct transfer *transfer)
{
    if (transfer->subscription->oauth.client_id && bearers_intercept(courier->bearers, transfer))
        return;
    if (transfer->started_ms)
        transfer->duration_ms = clock_steady_ms() - transfer->started_steady_ms;
    transfer->strained = loop_is_strained(courier->loop);
    queue_push(&courier->outgoing, &transfer->link, transfer);
    chore_queue(courier->loop, &courier->flush);
}

static void trip_end(struct trip *trip)
{
    struct courier *courier = trip->courier;
    hand_back(courier, trip->exchange.transfer);

    exchange_reset(&trip->exchange);
    berth_release(courier->pools, &trip->berth);
    lookup_cancel(&trip->lookup);
    timer_stop(&trip->lookup_check);

    queue_remove(&courier->trips, &trip->link);
    if (courier->spare_trips.length < SPARE_TRIPS_MAX) {
        /* At the front, so that the handles in use stay in the processor's cache. */
        trip->link.data = trip;
        g_queue_push_head_link(&courier->spare_trips, &trip->link);
    } else {
        trip_free(trip);
    }
}

static void trip_fail(struct trip *trip, const char *error)
{
    trip->exchange.transfer->error = g_strdup(error);
    trip_end(trip);
}

static void trip_hang_up(struct trip *trip, CURLcode code)
{
    berth_release(trip->courier->pools, &trip->berth);
    exchange_finish(&trip->exchange, code);
}

static void on_handle_finished(CURL *handle, CURLcode code)
{
    char *trip = NULL;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &trip);
    trip_hang_up((struct trip *)trip, code);
    trip_end((struct trip *)trip);
}

static int64_t time_left_ms(const struct trip *trip)
{
    const struct transfer *transfer = trip->exchange.transfer;
    return transfer->started_steady_ms + transfer->subscription->timeout_ms - clock_steady_ms();
}

static void trip_dial(struct trip *trip, const struct resolution *resolution)
{
    struct exchange *exchange = &trip->exchange;
    if (!exchange->handle) {
        exchange_open(exchange, trip->courier->options);
        multi_adopt(trip->courier->multi, exchange->handle);
        curl_easy_setopt(exchange->handle, CURLOPT_PRIVATE, trip);
    }

    if (exchange->identity)
        identity_apply(exchange->handle, exchange->transfer, trip->courier->options);
    exchange_prepare(exchange, trip->courier->options->proxy ? NULL : resolution,
                     time_left_ms(trip));
    berth_occupy(trip->courier->pools, &trip->berth, exchange->handle);
    multi_add(trip->courier->multi, exchange->handle);
}

static void on_resolved(struct lookup *lookup, const struct resolution *resolution)
{
    struct trip *trip = OWNER(lookup, struct trip, lookup);
    timer_stop(&trip->lookup_check);
    if (resolution->error)
        trip_fail(trip, resolution->error);
    else
        trip_dial(trip, resolution);
}

static void check_lookup(struct timer *timer)
{
    struct trip *trip = OWNER(timer, struct trip, lookup_check);
    struct transfer *transfer = trip->exchange.transfer;
    transfer->withdrawn = *transfer->halted;
    transfer->timed_out = time_left_ms(trip) <= 0;
    if (transfer->withdrawn || transfer->timed_out)
        trip_fail(trip, "timed out resolving the host's name");
    else
        timer_after(trip->courier->loop, timer, MIN(time_left_ms(trip), LOOKUP_CHECK_MS));
}

static void trip_set_out(struct trip *trip)
{
    struct courier *courier = trip->courier;
    const struct target *target = transfer_target(trip->exchange.transfer);
    char refusal[REFUSAL_TEXT_SIZE];
    if (!exchange_render(&trip->exchange)) {
        trip_end(trip);
    } else if (!target->literal) {
        timer_after(courier->loop, &trip->lookup_check, MIN(time_left_ms(trip), LOOKUP_CHECK_MS));
        resolver_find(courier->resolver, target->host, &trip->lookup);
    } else if (network_allows(courier->options->allowed_networks, &target->address)) {
        trip_dial(trip, NULL);
    } else {
        trip_fail(trip, network_refusal(&target->address, refusal));
    }
}

/* The wait was this gateway's doing, and does not count against the subscriber's timeout. */
static void on_berth_granted(struct berth *berth)
{
    struct trip *trip = OWNER(berth, struct trip, berth);
    int64_t waited_ms = clock_steady_ms() - trip->claimed_ms;
    trip->exchange.transfer->started_ms += waited_ms;
    trip->exchange.transfer->started_steady_ms += waited_ms;
    trip_set_out(trip);
}

static void trip_begin(struct courier *courier, struct transfer *transfer)
{
    struct trip *trip = queue_pop(&courier->spare_trips);
    if (!trip) {
        trip = g_new(struct trip, 1);
        *trip = (struct trip){courier, .lookup.done = on_resolved,
                              .lookup_check.fire = check_lookup, .berth.granted = on_berth_granted};
    }
    trip->exchange.transfer = transfer;
    trip->exchange.identity = identity_of(transfer->subscription);
    queue_push(&courier->trips, &trip->link, trip);
    if (berth_claim(courier->pools, &trip->berth, transfer_target(transfer),
                    trip->exchange.identity))
        trip_set_out(trip);
    else
        trip->claimed_ms = clock_steady_ms();
}

/* A transfer that needs a token comes here again once there is one, under the same deadline. */
static void depart(struct courier *courier, struct transfer *transfer)
{
    if (!transfer->started_ms) {
        transfer->started_ms = clock_wall_ms();
        transfer->started_steady_ms = clock_steady_ms();
    }
    if (transfer->error || transfer->withdrawn)
        hand_back(courier, transfer);
    else if (bearers_authorize(courier->bearers, transfer))
        trip_begin(courier, transfer);
}

static void start_arrived(struct timer *timer)
{
    struct courier *courier = OWNER(timer, struct courier, next_turn);
    for (int i = 0; i < STARTS_PER_TURN && courier->arrived.head; i++)
        depart(courier, queue_pop(&courier->arrived));

    if (courier->arrived.head)
        timer_after(courier->loop, timer, 0);
}

static void withdraw_all(struct courier *courier)
{
    for (struct trip *trip; (trip = g_queue_peek_head(&courier->trips));) {
        if (trip->berth.handle) {
            multi_remove(courier->multi, trip->exchange.handle);
            trip_hang_up(trip, CURLE_ABORTED_BY_CALLBACK);
        }
        trip->exchange.transfer->withdrawn = !trip->exchange.transfer->status;
        trip_end(trip);
    }
    /* Last, since those that waited for a token have come back here. */
    for (struct transfer *transfer; (transfer = queue_pop(&courier->arrived));) {
        transfer->withdrawn = true;
        hand_back(courier, transfer);
    }
    timer_stop(&courier->next_turn);
}

static void on_mail(void *context, void *item)
{
    struct transfer *transfer = item;
    struct courier *courier = context;
    if (transfer != &courier->stop) {
        queue_push(&courier->arrived, &transfer->link, transfer);
        if (!courier->next_turn.place)
            timer_after(courier->loop, &courier->next_turn, 0);
        return;
    }
    withdraw_all(courier);
    loop_stop(courier->loop);
}

static void flush(struct chore *chore)
{
    struct courier *courier = OWNER(chore, struct courier, flush);

    mailbox_post(courier->finished, &courier->outgoing);
}

static void run(void *loop)
{
    /*
     * Producers wait on the other threads, so those go first, and sending fills the time that they
     * spend on the disk. If that leaves it behind, admission slows the producers.
     */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    loop_run(loop);
}

struct courier *courier_start(const struct transport_options *options, struct mailbox *finished)
{
    struct loop *loop = loop_new();
    struct resolver *resolver = resolver_new(loop, options->allowed_networks, options->dns_servers);
    if (!resolver) {
        loop_free(loop);
        return NULL;
    }
    struct courier *courier = g_new(struct courier, 1);
    *courier = (struct courier){options,
                                .loop = loop,
                                .resolver = resolver,
                                .finished = finished,
                                .flush.run = flush,
                                .next_turn.fire = start_arrived};
    courier->bearers = bearers_new(loop, on_mail, courier);
    courier->inbox = mailbox_new(loop, on_mail, courier);
    /* A proxy is the operator's choice, and may well be on a private address. */
    courier->multi =
        multi_new(loop, !options->proxy, options->allowed_networks, on_handle_finished);
    courier->pools = pools_new(loop, courier->multi, options->kept_connections / options->threads);
    courier->thread = thread_start("courier", run, loop);
    return courier;
}

void courier_post(struct courier *courier, GQueue *transfers)
{
    mailbox_post(courier->inbox, transfers);
}

void courier_stop(struct courier *courier)
{
    GQueue last = G_QUEUE_INIT;
    queue_push(&last, &courier->stop.link, &courier->stop);
    courier_post(courier, &last);
    pthread_join(courier->thread, NULL);

    for (struct trip *trip; (trip = queue_pop(&courier->spare_trips));)
        trip_free(trip);
    bearers_free(courier->bearers);
    pools_free(courier->pools);
    multi_free(courier->multi);
    resolver_free(courier->resolver);
    mailbox_free(courier->inbox);
    loop_free(courier->loop);
    g_free(courier);
}
