/* Reading messages, and what has become of them at each endpoint. */
#include "core/emit.h"
#include "svix/sieve.h"
#include "svix/svix.h"

#include <string.h>

enum { COUNT_EFFORT = 500000, RETRIES_COUNTED = 10000 };

static void get_run(struct ask *ask)
{
    GString *out = ask_answer(ask, 200);
    emit_open(out, NULL, '{');
    svix_view_stored_message(out, ask->store, ask->message, ask->query.with_content);
    emit_close(out, '}');
}

static void offer_message(struct page *page, const struct event *event)
{
    const struct ask *ask = page->ask;
    char mark[ID_TEXT_SIZE];
    struct delivery delivery;
    if (!page_is_ahead(page, id_format(ID_MESSAGE, event->id, mark)) ||
        (ask->endpoint &&
         (!store_get_delivery(ask->store, event->id, ask->endpoint->id, &delivery) ||
          !sieve_takes_status(&ask->query, status_of_delivery(&delivery)))))
        return;
    GString *out = page_add(page, mark);
    if (!out)
        return;
    emit_open(out, NULL, '{');
    svix_view_stored_message(out, ask->store, event, ask->query.with_content);
    if (ask->endpoint)
        svix_view_delivery(out, &delivery, ask->query.expanded_statuses);
    emit_close(out, '}');
}

/* The state that all deliveries with the wanted status are in, which the store has an index of. */
static enum state state_wanted(const struct ask *ask)
{
    static const enum state states[] = {STATE_ANY,    STATE_COMPLETED, STATE_PENDING,
                                        STATE_FAILED, STATE_PENDING,   STATE_CANCELLED};
    bool may_await =
        ask->endpoint->completion == COMPLETION_ASYNC || subscription_is_pull(ask->endpoint);
    return may_await && sieve_takes_status(&ask->query, STATUS_SENDING) ? STATE_ANY
                                                                        : states[ask->query.status];
}

static void list_run(struct ask *ask)
{
    struct search search = {.since_ms = ask->query.after_ms ? ask->query.after_ms + 1 : 0,
                            .until_ms = ask->query.before_ms};
    if (ask->endpoint) {
        search.subscription = ask->endpoint->id;
        search.state = state_wanted(ask);
    }
    struct page page = page_begin(ask, ORDER_DESCENDING);
    sieve_events(&page, search, offer_message);
    page_end(&page);
}

static void destinations_run(struct ask *ask)
{
    g_autoptr(GArray) deliveries = search_deliveries(ask->store, ask->message);
    struct page page = page_begin(ask, ORDER_DESCENDING);
    bool valid = page_from_id(&page, ID_ENDPOINT, &(int64_t){0});
    for (size_t step = 0; valid && step < deliveries->len && !page.more; step++) {
        const struct delivery *delivery =
            &g_array_index(deliveries, struct delivery, page_index(&page, step, deliveries->len));
        g_autoptr(subscription_t) endpoint = ask_own_endpoint(ask, delivery->subscription);
        char mark[ID_TEXT_SIZE];
        GString *out = endpoint && page_is_ahead(&page, id_format(ID_ENDPOINT, endpoint->id, mark))
                           ? page_add(&page, mark)
                           : NULL;
        if (!out)
            continue;
        emit_open(out, NULL, '{');
        svix_view_endpoint(out, endpoint);
        svix_view_delivery(out, delivery, ask->query.expanded_statuses);
        emit_close(out, '}');
    }
    page_end(&page);
}

struct census {
    struct ask *ask;
    int64_t counts[STATUS_CANCELED + 1];
};

static bool count_one(void *context, struct event *event)
{
    struct census *census = context;
    struct delivery delivery;
    if (store_get_delivery(census->ask->store, event->id, census->ask->endpoint->id, &delivery))
        census->counts[status_of_delivery(&delivery)]++;
    return true;
}

/* False if there were more than `most` to count. */
static bool count(struct census *census, struct search search, size_t most)
{
    search.subscription = census->ask->endpoint->id;
    search.oldest_first = true;
    return !search_events(census->ask->store, &search, 0, most, most, count_one, census);
}

/* The store's tally does not say which are being retried, but those are among the oldest. */
static void count_all(struct census *census)
{
    struct tally tally = store_count_deliveries(census->ask->store, census->ask->endpoint->id);
    count(census, (struct search){.state = STATE_CANCELLED}, COUNT_EFFORT);
    count(census, (struct search){.state = STATE_PENDING}, RETRIES_COUNTED);
    census->counts[STATUS_PENDING] = tally.pending - census->counts[STATUS_SENDING];
    census->counts[STATUS_SENDING] += tally.awaiting;
    census->counts[STATUS_SUCCESS] = tally.completed;
    census->counts[STATUS_FAIL] = tally.failed;
}

static void stats_run(struct ask *ask)
{
    struct census census = {.ask = ask};
    struct search range = {.since_ms = ask->query.after_ms, .until_ms = ask->query.before_ms};
    if (!range.since_ms && !range.until_ms) {
        count_all(&census);
    } else if (!count(&census, range, COUNT_EFFORT)) {
        problem_set(ask->problem, 422, "query.since",
                    "This range has over %d messages. Narrow it, or give none for the totals.",
                    COUNT_EFFORT);
        return;
    }
    GString *out = ask_answer(ask, 200);
    emit_open(out, NULL, '{');
    for (enum status status = 0; status <= STATUS_CANCELED; status++)
        emit_integer(out, status_names[status], census.counts[status]);
    emit_close(out, '}');
}

static const struct field get_fields[] = {CONTENT_FIELD, {0}};
static const struct field list_fields[] = {SIEVE_FIELDS, {0}};
static const struct field attempted_fields[] = {SIEVE_FIELDS, STATUS_FIELD, EXPANDED_FIELD, {0}};
static const struct field destination_fields[] = {PAGE_FIELDS, EXPANDED_FIELD, {0}};
static const struct field stats_fields[] = {
    {"since", FIELD_TIME, QUERY_AT(after_ms), .about = "count only messages from this time on"},
    {"until", FIELD_TIME, QUERY_AT(before_ms), .about = "count only messages before this time"},
    {0},
};

ASK_HANDLER(list, ASK_ON(ON_SEARCHER), list_run, {PART_PUBLISHER}, .takes.query = list_fields)
ASK_HANDLER(get, ASK_ON(ON_READER), get_run, {PART_PUBLISHER, PART_MESSAGE},
            .takes.query = get_fields)
ASK_HANDLER(list_destinations, ASK_ON(ON_READER), destinations_run, {PART_PUBLISHER, PART_MESSAGE},
            .takes.query = destination_fields)
ASK_HANDLER(list_attempted, ASK_ON(ON_SEARCHER), list_run, {PART_APPLICATION, PART_ENDPOINT},
            .takes.query = attempted_fields)
ASK_HANDLER(stats, ASK_ON(ON_SEARCHER), stats_run, {PART_APPLICATION, PART_ENDPOINT},
            .takes.query = stats_fields)

const struct route svix_message_routes[] = {
    {"GET", "/api/v1/app/{}/msg", ASKS(list), .need = NEED_READ, .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/msg/{}", ASKS(get), .need = NEED_READ, .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/msg/{}/endpoint", ASKS(list_destinations), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/endpoint/{}/msg", ASKS(list_attempted), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/endpoint/{}/stats", ASKS(stats), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {0},
};
