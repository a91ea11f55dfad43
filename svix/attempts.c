/* Reading attempts, and erasing their responses. */
#include "admin/actions.h"
#include "core/emit.h"
#include "svix/sieve.h"
#include "svix/svix.h"

#include <inttypes.h>
#include <string.h>

enum { ATTEMPT_TEXT_SIZE = 80 };

static const char *const class_names[] = {"", "0", "100", "200", "300", "400", "500", NULL};

static const char *id_of(const struct event *event, const struct attempt *attempt,
                         char text[ATTEMPT_TEXT_SIZE])
{
    g_snprintf(text, ATTEMPT_TEXT_SIZE, "atmpt_%014" PRIx64 "%014" PRIx64 "%x", event->id,
               attempt->subscription, attempt->number);
    return text;
}

/* By message, and then by time. */
static const char *mark_of(const struct event *event, const struct attempt *attempt,
                           char text[ATTEMPT_TEXT_SIZE])
{
    g_snprintf(text, ATTEMPT_TEXT_SIZE, ID_MESSAGE "%014" PRIx64 "%012" PRIx64 "%014" PRIx64 "%08x",
               event->id, attempt->started_ms, attempt->subscription, attempt->number);
    return text;
}

/* Keeps the response, or else why there was none, in `response` alone. */
static void keep_attempt(void *attempts, const struct attempt *attempt)
{
    struct attempt copy = *attempt;
    struct span text = attempt->status ? attempt->response : span_of_text(attempt->error);
    copy.response = (struct span){g_memdup2(text.data, text.size), text.size};
    copy.error = attempt->error ? "" : NULL;
    g_array_append_val((GArray *)attempts, copy);
}

static void attempt_clear(void *attempt)
{
    g_free((char *)((struct attempt *)attempt)->response.data);
}

/* Oldest first. */
static GArray *read_attempts(struct store *store, const struct event *event)
{
    GArray *attempts = g_array_new(FALSE, FALSE, sizeof(struct attempt));
    g_array_set_clear_func(attempts, attempt_clear);
    store_visit_attempts(store, event->id, &(struct attempt){0}, INT_MAX, keep_attempt, attempts);
    return attempts;
}

/* An attempt with neither a response nor an error is a lease, which ends as its delivery does. */
static enum status status_of(const struct attempt *attempt, const struct delivery *delivery)
{
    if (attempt->error)
        return STATUS_FAIL;
    return attempt->status ? STATUS_SUCCESS : status_of_delivery(delivery);
}

struct sighting {
    const struct event *event;
    const struct attempt *attempt;
    struct subscription *endpoint;
    struct delivery delivery;
};

/* False unless it was an attempt on one of the application's endpoints, which the caller drops. */
static bool complete(const struct ask *ask, struct sighting *seen)
{
    int64_t subscription = seen->attempt->subscription;
    return store_get_delivery(ask->store, seen->event->id, subscription, &seen->delivery) &&
           (seen->endpoint = ask_own_endpoint(ask, subscription));
}

static void write_attempt(GString *out, const struct ask *ask, const struct sighting *seen)
{
    const struct attempt *attempt = seen->attempt;
    const struct delivery *delivery = &seen->delivery;
    bool manual = attempt->number == delivery->attempts_before + 1 &&
                  (delivery->attempts_before || delivery->unrouted);
    struct span response = ask->query.with_content ? attempt->response : (struct span){0};
    char id[ATTEMPT_TEXT_SIZE];
    emit_open(out, NULL, '{');
    emit_text(out, "id", id_of(seen->event, attempt, id));
    emit_id(out, "msgId", ID_MESSAGE, seen->event->id);
    emit_id(out, "endpointId", ID_ENDPOINT, attempt->subscription);
    svix_view_url(out, seen->endpoint);
    emit_time(out, "timestamp", attempt->started_ms);
    svix_view_status(out, status_of(attempt, delivery), ask->query.expanded_statuses);
    emit_integer(out, "triggerType", manual);
    emit_integer(out, "responseStatusCode", attempt->status);
    emit_integer(out, "responseDurationMs", attempt->duration_ms);
    emit_bytes(out, "response", response.size ? response.data : "", response.size);
    if (ask->query.with_message) {
        emit_open(out, "msg", '{');
        svix_view_stored_message(out, ask->store, seen->event, ask->query.with_content);
        emit_close(out, '}');
    }
    emit_close(out, '}');
}

static bool is_wanted(const struct ask *ask, const struct attempt *attempt)
{
    const struct ask_query *query = &ask->query;
    return (!ask->endpoint || ask->endpoint->id == attempt->subscription) &&
           (!query->status_class || query->status_class == attempt->status / 100 + 1) &&
           attempt->started_ms > query->after_ms &&
           (!query->before_ms || attempt->started_ms < query->before_ms);
}

static void offer_attempts(struct page *page, const struct event *event)
{
    const struct ask *ask = page->ask;
    g_autoptr(GArray) attempts = read_attempts(ask->store, event);
    for (size_t step = 0; step < attempts->len && !page->more; step++) {
        size_t index = page_index(page, step, attempts->len);
        struct sighting seen = {event, .attempt = &g_array_index(attempts, struct attempt, index)};
        char mark[ATTEMPT_TEXT_SIZE];
        if (!is_wanted(ask, seen.attempt) ||
            !page_is_ahead(page, mark_of(event, seen.attempt, mark)) || !complete(ask, &seen))
            continue;
        bool fits = sieve_takes_status(&ask->query, status_of(seen.attempt, &seen.delivery));
        GString *out = fits ? page_add(page, mark) : NULL;
        if (out)
            write_attempt(out, ask, &seen);
        subscription_unref(seen.endpoint);
    }
}

static void by_message_run(struct ask *ask)
{
    if (!ask->endpoint && ask->query.endpoint && !ask_find_endpoint(ask, ask->query.endpoint)) {
        ask_refuse_missing(ask->problem, "endpoint");
        return;
    }
    struct page page = page_begin(ask, ORDER_DESCENDING);
    if (page_from_id(&page, ID_MESSAGE, &(int64_t){0}) &&
        sieve_takes_event(&ask->query, ask->message))
        offer_attempts(&page, ask->message);
    page_end(&page);
}

/* A message of any age may have a recent attempt, so `after` cannot narrow the search. */
static void by_endpoint_run(struct ask *ask)
{
    struct search search = {.subscription = ask->endpoint->id, .until_ms = ask->query.before_ms};
    struct page page = page_begin(ask, ORDER_DESCENDING);
    sieve_events(&page, search, offer_attempts);
    page_end(&page);
}

static void act_on_attempt(struct ask *ask, void (*act)(struct ask *, const struct sighting *))
{
    g_autoptr(GArray) attempts = read_attempts(ask->store, ask->message);
    for (guint i = 0; i < attempts->len; i++) {
        struct sighting seen = {ask->message,
                                .attempt = &g_array_index(attempts, struct attempt, i)};
        char id[ATTEMPT_TEXT_SIZE];
        if (g_ascii_strcasecmp(id_of(seen.event, seen.attempt, id), ask->names[2]) == 0 &&
            complete(ask, &seen)) {
            act(ask, &seen);
            subscription_unref(seen.endpoint);
            return;
        }
    }
    ask_refuse_missing(ask->problem, "attempt");
}

static void show(struct ask *ask, const struct sighting *seen)
{
    write_attempt(ask_answer(ask, 200), ask, seen);
}

static void get_run(struct ask *ask)
{
    act_on_attempt(ask, show);
}

static void erase_response(struct ask *ask, const struct sighting *seen)
{
    store_erase_response(ask->store, seen->event->id, seen->attempt);
    ask->operation.answer.status = 204;
}

static void expunge_run(struct ask *ask)
{
    act_on_attempt(ask, erase_response);
}

static const struct field get_fields[] = {CONTENT_FIELD, EXPANDED_FIELD, {0}};
static const struct field list_fields[] = {
    SIEVE_FIELDS,
    STATUS_FIELD,
    EXPANDED_FIELD,
    {"status_code_class", FIELD_CHOICE, QUERY_AT(status_class), .choices = class_names,
     .about = "only responses of this class, or 0 for no response"},
    {"endpoint_id", FIELD_TEXT, QUERY_AT(endpoint), .max = 256, .about = "only this endpoint's"},
    {"with_msg", FIELD_BOOL, QUERY_AT(with_message), "false", .about = "include each message"},
    {0},
};

ASK_HANDLER(by_endpoint, ASK_ON(ON_SEARCHER), by_endpoint_run, {PART_APPLICATION, PART_ENDPOINT},
            .takes.query = list_fields)
ASK_HANDLER(by_message, ASK_ON(ON_READER), by_message_run, {PART_PUBLISHER, PART_MESSAGE},
            .takes.query = list_fields)
ASK_HANDLER(by_both, ASK_ON(ON_READER), by_message_run,
            {PART_APPLICATION, PART_MESSAGE, PART_ENDPOINT}, .takes.query = list_fields)
ASK_HANDLER(get, ASK_ON(ON_READER), get_run, {PART_APPLICATION, PART_MESSAGE},
            .takes.query = get_fields)
ASK_HANDLER(expunge, ASK_ON(ON_WRITER, .after = action_erase_after), expunge_run,
            .path = {PART_APPLICATION, PART_MESSAGE})

const struct route svix_attempt_routes[] = {
    {"GET", "/api/v1/app/{}/attempt/endpoint/{}", ASKS(by_endpoint), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/attempt/msg/{}", ASKS(by_message), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/msg/{}/attempt", ASKS(by_message), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/msg/{}/endpoint/{}/attempt", ASKS(by_both), .need = NEED_READ,
     .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/msg/{}/attempt/{}", ASKS(get), .need = NEED_READ, .open_to = TO_PORTAL},
    {"DELETE", "/api/v1/app/{}/msg/{}/attempt/{}/content", ASKS(expunge), .open_to = TO_TENANT},
    {0},
};
