#include "delivery/journal.h"

#include "core/crypto.h"
#include "delivery/batches.h"
#include "delivery/cargo.h"
#include "delivery/monitor/failures.h"
#include "delivery/notice.h"
#include "store/search.h"

#include <string.h>
#include <xxhash.h>

/* Past this, lanes are left to read the payloads of newly ready deliveries for themselves. */
enum { LOADED_BYTES_MAX = 256 * 1024 };

static void change_clear(void *item)
{
    struct change *change = item;
    event_unref(change->event);
    subscription_unref(change->subscription);
    g_free(change->resource);
    g_free(change->failure);
}

void journal_note(struct journal *journal, struct change change)
{
    if (!journal->changes) {
        journal->changes = g_array_sized_new(FALSE, FALSE, sizeof change, 2);
        g_array_set_clear_func(journal->changes, change_clear);
    }
    g_array_append_val(journal->changes, change);
}

void journal_register(const struct journal *journal)
{
    for (guint i = 0; journal->changes && i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        if (change->kind == CHANGE_SUBSCRIPTION)
            registry_put(journal->registry, change->subscription);
        else if (change->kind == CHANGE_SUBSCRIPTION_GONE)
            registry_remove(journal->registry, change->id);
    }
}

void journal_clear(struct journal *journal)
{
    g_clear_pointer(&journal->changes, g_array_unref);
}

/* Stored, so it must never change. It is above 1, which is the chain of strict ordering. */
static int64_t key_hash(const struct event *event)
{
    uint64_t tenant = XXH3_64bits(event->tenant, strlen(event->tenant));
    return (int64_t)(XXH3_64bits_withSeed(event->key, strlen(event->key), tenant) >> 2) + 2;
}

static int64_t chain_of(const struct event *event, const struct subscription *subscription)
{
    if (subscription->ordering == ORDERING_NONE || event->test)
        return 0;
    if (subscription->ordering == ORDERING_STRICT)
        return 1;
    return event->key ? key_hash(event) : 0;
}

/* The event that is first in the delivery's chain, or 0. */
static int64_t chain_head(struct journal *journal, const struct delivery *delivery)
{
    struct place head = {QUEUE_CHAIN, delivery->chain, 0};
    bool found = store_read_queue(journal->store, delivery->subscription, head, false, &head, 1);
    return found && head.position == delivery->chain ? head.event : 0;
}

static void join_chain(struct journal *journal, struct delivery *delivery)
{
    if (lifecycle_must_join(delivery))
        lifecycle_join(delivery, chain_head(journal, delivery));
}

static void note_delivery(struct journal *journal, const struct delivery *delivery, bool finished,
                          struct event *at_hand)
{
    struct change change = {CHANGE_DELIVERY, *delivery, .finished = finished};
    if (delivery->phase == PHASE_READY && at_hand && !delivery->previous) {
        change.event = event_ref(at_hand);
    } else if (delivery->phase == PHASE_READY && !delivery->batch &&
               journal->loaded_bytes < LOADED_BYTES_MAX) {
        change.event = cargo_load(journal->store, delivery);
        journal->loaded_bytes +=
            change.event ? sizeof *change.event + event_bytes(change.event) : 0;
    }
    journal_note(journal, change);
}

static void add_delivery(struct journal *journal, struct delivery *delivery,
                         const struct event *event, const struct subscription *subscription)
{
    delivery->chain = chain_of(event, subscription);
    if (subscription->format == FORMAT_CHANGES && event->key && !event->test)
        delivery->previous =
            store_pin(journal->store, subscription->id, key_hash(event), event->id);

    /* What does not follow from the event alone needs a row of its own from the start. */
    delivery->version = delivery->chain || delivery->unrouted || delivery->collapsed ||
                        delivery->escalate_ms || delivery->previous;
    join_chain(journal, delivery);
    store_put_delivery(journal->store, NULL, delivery, &(struct remarks){0});
}

/* The first event of a storm goes at once. The latest one waits to go as its summary. */
static void collapse(struct journal *journal, struct delivery *delivery, const struct event *event,
                     int64_t window_ms)
{
    struct storm storm = {delivery->subscription, .key = key_hash(event)};
    if (!store_get_storm(journal->store, &storm) || storm.ends_ms <= journal->now_ms) {
        storm.ends_ms = journal->now_ms + window_ms;
        storm.followers = 0;
    } else {
        char id[ID_TEXT_SIZE];
        g_autofree char *result =
            g_strdup_printf("{\"collapsed_into\":\"%s\"}", id_format(ID_EVENT, event->id, id));
        if (storm.followers)
            journal_apply(journal,
                          &(struct happening){storm.event, storm.subscription,
                                              .input.kind = INPUT_COLLAPSE,
                                              .remarks.result = span_of_text(result)},
                          NULL);
        lifecycle_summarize(delivery, ++storm.followers, storm.ends_ms);
    }
    storm.event = event->id;
    store_put_storm(journal->store, &storm);
}

/* Makes a delivery to a subscription that the event was not routed to. */
static void add_unrouted(struct journal *journal, const struct event *event,
                         const struct subscription *subscription, const struct input *start,
                         const struct delivery *stuck)
{
    struct delivery delivery = {event->id, subscription->id, .phase = PHASE_CANCELLED,
                                .unrouted = true};
    lifecycle_apply(&delivery, start, subscription, journal->now_ms, 0);
    if (stuck) {
        delivery.collapsed = stuck->collapsed;
        lifecycle_arm_fallback(&delivery, subscription);
    }
    add_delivery(journal, &delivery, event, subscription);
    note_delivery(journal, &delivery, false, NULL);
}

/* Nobody is given an event twice this way, so a ring of fallbacks ends. */
static void escalate(struct journal *journal, const struct delivery *stuck)
{
    g_autoptr(subscription_t) own = registry_get(journal->registry, stuck->subscription);
    g_autoptr(subscription_t) fallback =
        own ? registry_get(journal->registry, own->fallback) : NULL;
    g_autoptr(event_t) event = store_get_event(journal->store, stuck->event, false);
    struct delivery existing;
    if (fallback && event &&
        !store_get_delivery(journal->store, event->id, fallback->id, &existing))
        add_unrouted(journal, event, fallback,
                     &(struct input){INPUT_REPLAY, .priority = event->priority}, stuck);
}

void journal_publish_to(struct journal *journal, struct event *event,
                        struct subscription *const *subscriptions, size_t count)
{
    event->route_count = count;
    event->routes = g_renew(int64_t, event->routes, event->route_count);
    for (size_t i = 0; i < event->route_count; i++)
        event->routes[i] = subscriptions[i]->id;
    store_add_event(journal->store, event);
    journal_note(journal, (struct change){CHANGE_EVENT, .event = event_ref(event)});
    journal->published++;
    journal->routed += event->route_count;

    for (size_t i = 0; i < event->route_count; i++) {
        struct delivery delivery = delivery_initial(event, subscriptions[i]->id);
        if (subscriptions[i]->collapse_window_ms && event->key && delivery.phase == PHASE_READY)
            collapse(journal, &delivery, event, subscriptions[i]->collapse_window_ms);
        if (!event->test)
            lifecycle_arm_fallback(&delivery, subscriptions[i]);
        add_delivery(journal, &delivery, event, subscriptions[i]);
        note_delivery(journal, &delivery, false, event);
    }
}

void journal_publish(struct journal *journal, struct event *event)
{
    g_autoptr(GPtrArray) matched = registry_route(journal->registry, event, &(int64_t){INT64_MAX});
    journal_publish_to(journal, event, (struct subscription **)matched->pdata, matched->len);
}

static bool is_sole_attempt(const struct happening *happening, const struct delivery *before,
                            const struct delivery *after)
{
    return happening->input.kind == INPUT_RESPONSE && before->version == 0 &&
           after->phase == PHASE_COMPLETED && !attempt_is_shared(&happening->attempt);
}

/* What to record of the happening, given what it did. */
static struct remarks remarks_of(const struct happening *happening, const struct delivery *before,
                                 const struct delivery *after, const struct transition *transition)
{
    struct remarks remarks = {.poll_url = happening->remarks.poll_url};
    if (transition->decisive)
        remarks = happening->remarks;
    if (transition->reason)
        remarks.error = transition->reason;
    if (is_sole_attempt(happening, before, after))
        remarks.sole_attempt = &happening->attempt;
    if (before->version == 0)
        return remarks;

    /* Progress is kept until there is more of it, but no longer than its attempt. */
    bool was_working = delivery_state(before) == STATE_AWAITING;
    bool working = delivery_state(after) == STATE_AWAITING;
    if (!remarks.result.data && (was_working != working || (transition->decisive && !working)))
        remarks.result = span_of_text("");
    if (!remarks.error && transition->decisive && !working)
        remarks.error = "";
    return remarks;
}

static bool is_erased(struct journal *journal, int64_t id)
{
    g_autoptr(event_t) event = store_get_event(journal->store, id, false);
    return event && event->erased;
}

static void record_attempt(struct journal *journal, const struct happening *happening,
                           const struct delivery *before, const struct delivery *after,
                           const struct transition *transition)
{
    bool reported_failure = happening->input.kind == INPUT_REPORT && transition->decisive &&
                            happening->input.outcome == OUTCOME_FAILED;
    struct attempt attempt = {after->subscription, after->attempts, .started_ms = journal->now_ms};
    if (happening->input.kind == INPUT_RESPONSE ||
        (happening->input.kind == INPUT_FOLLOW && after->attempts > before->attempts))
        attempt = happening->attempt;
    else if (transition->lapsed || reported_failure)
        attempt.error = transition->lapsed ? transition->reason : happening->remarks.error;
    else if (after->attempts == before->attempts)
        return;
    /* A response may echo the payload, and erasing that made the delivery final. */
    if (attempt.response.size && delivery_is_final(before) &&
        (attempt_is_shared(&attempt) || is_erased(journal, after->event)))
        attempt.response = (struct span){0};
    store_put_attempt(journal->store, after->event, &attempt);
    if (attempt.error)
        failure_note(journal, after, &attempt);
}

static void release_next(struct journal *journal, const struct delivery *left)
{
    struct happening release = {chain_head(journal, left), left->subscription,
                                .input.kind = INPUT_RELEASE};
    if (release.event)
        journal_apply(journal, &release, NULL);
}

static struct transition take_step(struct journal *journal, const struct happening *happening,
                                   struct delivery *delivery)
{
    /* The deliveries of a deleted subscription are only waiting to be cancelled. */
    static const struct subscription deleted = {
        .retry = {SECOND_MS, 1, SECOND_MS, .max_age_ms = 0}};
    g_autoptr(subscription_t) policy = registry_get(journal->registry, happening->subscription);
    struct transition transition =
        lifecycle_apply(delivery, &happening->input, policy ? policy : &deleted, journal->now_ms,
                        random_fraction());
    join_chain(journal, delivery);
    return transition;
}

enum verdict journal_apply(struct journal *journal, const struct happening *happening,
                           struct delivery *after)
{
    struct delivery before, delivery;
    struct transition transition;

    /* What was known is trusted only as far as the store takes a change made from it. */
    for (const struct delivery *known = happening->known;; known = NULL) {
        if (known)
            before = *known;
        else if (!store_get_delivery(journal->store, happening->event, happening->subscription,
                                     &before))
            return VERDICT_MISSING;
        delivery = before;
        transition = take_step(journal, happening, &delivery);
        struct remarks remarks = remarks_of(happening, &before, &delivery, &transition);
        if ((transition.verdict == VERDICT_CHANGED &&
             store_put_delivery(journal->store, &before, &delivery, &remarks)) ||
            !known)
            break;
    }
    if (!is_sole_attempt(happening, &before, &delivery))
        record_attempt(journal, happening, &before, &delivery, &transition);
    if (after)
        *after = delivery;

    bool finished = delivery_is_final(&delivery) && !delivery_is_final(&before);
    if (transition.verdict == VERDICT_CHANGED || happening->known)
        note_delivery(journal, &delivery, finished, NULL);
    if (before.batch && !delivery_is_final(&before))
        batch_follow(journal, happening, &before, &delivery);
    /* After a failure it stays pinned, for a replay. */
    if (finished && delivery.previous && delivery.phase != PHASE_FAILED)
        store_unpin(journal->store, delivery.subscription, delivery.previous);
    if (finished && before.chained && before.phase != PHASE_BLOCKED)
        release_next(journal, &delivery);
    if (transition.escalate)
        escalate(journal, &delivery);
    if (finished && delivery.phase == PHASE_FAILED)
        notice_delivery_failed(journal, &delivery);
    return transition.verdict;
}

bool journal_replay(struct journal *journal, const struct event *event,
                    const struct subscription *subscription, enum priority priority)
{
    struct happening replay = {
        event->id,
        subscription->id,
        .input = {INPUT_REPLAY, .priority = priority, .chain = chain_of(event, subscription),
                  .delay_ms = MAX(event->deliver_ms - journal->now_ms, 0)},
    };
    enum verdict verdict = journal_apply(journal, &replay, NULL);
    if (verdict == VERDICT_MISSING)
        add_unrouted(journal, event, subscription, &replay.input, NULL);
    return verdict == VERDICT_MISSING || verdict == VERDICT_CHANGED;
}

void journal_cancel(struct journal *journal, const struct event *event, int64_t subscription,
                    const char *reason)
{
    g_autoptr(GArray) deliveries = search_deliveries(journal->store, event);
    for (guint i = 0; i < deliveries->len; i++) {
        const struct delivery *delivery = &g_array_index(deliveries, struct delivery, i);
        struct happening cancel = {event->id, delivery->subscription, .input.kind = INPUT_CANCEL,
                                   .remarks.error = reason};
        if (!delivery_is_final(delivery) && (!subscription || subscription == cancel.subscription))
            journal_apply(journal, &cancel, NULL);
    }
}

bool journal_save_subscription(struct journal *journal, struct subscription *subscription,
                               struct problem *problem)
{
    if (!subscription_save(journal->store, subscription, problem))
        return false;
    journal_note(journal, (struct change){CHANGE_SUBSCRIPTION,
                                          .subscription = subscription_ref(subscription)});
    return true;
}

void journal_close(struct journal *journal)
{
    if (!journal->changes || !registry_wants_notices(journal->registry))
        return;
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (guint i = 0; i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        if (change->finished)
            g_array_append_val(events, change->delivery.event);
    }
    g_array_sort(events, compare_ids);
    const int64_t *ids = (const int64_t *)events->data;
    for (guint i = 0; i < events->len; i++)
        if (i == 0 || ids[i] != ids[i - 1])
            notice_event_finished(journal, ids[i]);
}
