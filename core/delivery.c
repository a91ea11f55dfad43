#include "core/delivery.h"

const char *const state_names[] = {
    "", "pending", "completed", "failed", "cancelled", "awaiting", "scheduled", "unmatched", NULL,
};

struct delivery delivery_initial(const struct event *event, int64_t subscription)
{
    bool scheduled = event->deliver_ms > event->created_ms;
    return (struct delivery){
        .event = event->id,
        .subscription = subscription,
        .phase = scheduled ? PHASE_DELAYED : PHASE_READY,
        .priority = event->priority,
        .started_ms = MAX(event->created_ms, event->deliver_ms),
        .due_ms = scheduled ? event->deliver_ms : 0,
        .expires_ms = event->expires_ms,
        .updated_ms = event->created_ms,
    };
}

bool delivery_is_final(const struct delivery *delivery)
{
    return delivery->phase >= PHASE_COMPLETED;
}

enum state delivery_state(const struct delivery *delivery)
{
    static const enum state states[] = {
        [PHASE_READY] = STATE_PENDING,       [PHASE_DELAYED] = STATE_PENDING,
        [PHASE_BLOCKED] = STATE_PENDING,     [PHASE_AWAITING] = STATE_AWAITING,
        [PHASE_POLLING] = STATE_AWAITING,    [PHASE_COMPLETED] = STATE_COMPLETED,
        [PHASE_FAILED] = STATE_FAILED,       [PHASE_FOLLOWING] = STATE_PENDING,
        [PHASE_CANCELLED] = STATE_CANCELLED,
    };
    return states[delivery->phase];
}

bool delivery_is_scheduled(const struct delivery *delivery)
{
    return delivery->phase == PHASE_DELAYED && delivery->due_ms == delivery->started_ms &&
           delivery->attempts == delivery->attempts_before && !delivery->collapsed;
}

enum queue delivery_work_queue(const struct delivery *delivery)
{
    if (delivery->phase == PHASE_READY)
        return (enum queue)delivery->priority;
    return delivery->phase == PHASE_POLLING ? QUEUE_POLL : QUEUE_COUNT;
}

static int64_t earlier(int64_t time_ms, int64_t optional_ms)
{
    return optional_ms ? MIN(time_ms, optional_ms) : time_ms;
}

static int64_t phase_timer_ms(const struct delivery *delivery)
{
    switch (delivery->phase) {
    case PHASE_READY:
        /* `due_ms` puts off the expiry of a delivery that was found in flight. */
        return delivery->expires_ms ? MAX(delivery->expires_ms, delivery->due_ms) : 0;
    case PHASE_DELAYED:
        return earlier(delivery->due_ms, delivery->expires_ms);
    case PHASE_BLOCKED:
        return delivery->expires_ms;
    case PHASE_AWAITING:
        return earlier(delivery->deadline_ms, delivery->due_ms);
    case PHASE_POLLING:
        return delivery->deadline_ms;
    default:
        return 0;
    }
}

int64_t delivery_next_attempt_ms(const struct delivery *delivery)
{
    if (delivery->phase == PHASE_DELAYED)
        return delivery->due_ms;
    return delivery->phase == PHASE_READY ? delivery->updated_ms : 0;
}

int64_t delivery_timer_ms(const struct delivery *delivery)
{
    int64_t timer_ms = phase_timer_ms(delivery);
    return timer_ms ? earlier(timer_ms, delivery->escalate_ms) : delivery->escalate_ms;
}

size_t delivery_places(const struct delivery *delivery, struct place places[PLACES_MAX])
{
    size_t count = 0;
    enum queue work = delivery_work_queue(delivery);
    int64_t timer_ms = delivery_timer_ms(delivery);
    if (work != QUEUE_COUNT)
        places[count++] = (struct place){work, 0, delivery->event};
    if (timer_ms)
        places[count++] = (struct place){QUEUE_TIMER, timer_ms, delivery->event};
    if (delivery->chained)
        places[count++] = (struct place){QUEUE_CHAIN, delivery->chain, delivery->event};
    if (delivery->batch && !delivery_is_final(delivery))
        places[count++] = (struct place){QUEUE_BATCH, delivery->batch, delivery->event};
    return count;
}

enum state event_state(const struct event *event, const struct delivery *deliveries, size_t count,
                       int64_t now_ms)
{
    size_t tally[STATE_UNMATCHED] = {0};
    for (size_t i = 0; i < count; i++)
        tally[delivery_state(&deliveries[i])]++;

    if (count == 0)
        return STATE_UNMATCHED;
    if (tally[STATE_PENDING] || tally[STATE_AWAITING])
        return event->deliver_ms > now_ms ? STATE_SCHEDULED : STATE_PENDING;
    if (tally[STATE_FAILED])
        return STATE_FAILED;
    return tally[STATE_COMPLETED] ? STATE_COMPLETED : STATE_CANCELLED;
}

bool state_is_final(enum state state)
{
    return state != STATE_PENDING && state != STATE_AWAITING && state != STATE_SCHEDULED;
}
