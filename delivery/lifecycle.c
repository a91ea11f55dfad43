#include "delivery/lifecycle.h"

#include <math.h>

#define TTL_PASSED "its ttl passed before it was delivered"

struct step {
    struct delivery *delivery;
    const struct input *input;
    const struct subscription *policy;
    int64_t now_ms;
    double random;
    struct transition transition;
};

int64_t retry_delay_ms(const struct retry *retry, int failures, double random)
{
    double step_ms = fmin((double)retry->initial_ms * pow(retry->factor, failures - 1),
                          (double)retry->max_delay_ms);
    return (int64_t)fmax(1, ceil(step_ms * (1 + random) / 2));
}

int64_t lifecycle_age_limit_ms(const struct delivery *delivery, const struct subscription *policy)
{
    if (policy->state == SUBSCRIPTION_PAUSED)
        return NEVER;
    return MAX(delivery->started_ms, policy->resumed_ms) + policy->retry.max_age_ms;
}

bool lifecycle_must_join(const struct delivery *delivery)
{
    return delivery->phase == PHASE_READY && delivery->chain && !delivery->chained;
}

void lifecycle_join(struct delivery *delivery, bool occupied)
{
    delivery->chained = true;
    if (occupied)
        delivery->phase = PHASE_BLOCKED;
}

void lifecycle_summarize(struct delivery *delivery, int count, int64_t at_ms)
{
    delivery->phase = PHASE_DELAYED;
    delivery->collapsed = count;
    delivery->started_ms = delivery->due_ms = at_ms;
    /* Its ttl counts from when it may go, as for a scheduled event. */
    if (delivery->expires_ms)
        delivery->expires_ms += at_ms - delivery->updated_ms;
}

void lifecycle_arm_fallback(struct delivery *delivery, const struct subscription *policy)
{
    if (policy->fallback)
        delivery->escalate_ms = delivery->started_ms + policy->fallback_after_ms;
}

static bool is_awaiting(const struct delivery *delivery)
{
    return delivery_state(delivery) == STATE_AWAITING;
}

static bool has_expired(const struct step *step)
{
    return step->delivery->expires_ms && step->delivery->expires_ms <= step->now_ms;
}

static void enter(struct step *step, enum phase phase, int64_t due_ms)
{
    struct delivery *delivery = step->delivery;
    delivery->phase = phase;
    delivery->due_ms = due_ms;
    if (!is_awaiting(delivery))
        delivery->deadline_ms = delivery->lease_ms = delivery->polls = 0;
    if (delivery_is_final(delivery)) {
        step->transition.escalate |= phase == PHASE_FAILED && delivery->escalate_ms;
        delivery->escalate_ms = 0;
        delivery->chained = false;
    }
    step->transition.verdict = VERDICT_CHANGED;
}

static void enter_after(struct step *step, int64_t delay_ms)
{
    enter(step, delay_ms ? PHASE_DELAYED : PHASE_READY, delay_ms ? step->now_ms + delay_ms : 0);
}

static void forgive_attempts(struct delivery *delivery)
{
    delivery->attempts_before = delivery->attempts;
    delivery->throttles = 0;
}

static void retry_or_fail(struct step *step, bool at_once)
{
    struct delivery *delivery = step->delivery;
    const struct input *input = step->input;
    const struct retry *retry = &step->policy->retry;
    delivery->throttles += input->throttled;
    int failures = delivery->attempts - delivery->attempts_before - delivery->throttles;
    int64_t backoff_ms =
        at_once || input->throttled ? 0 : retry_delay_ms(retry, failures, step->random);
    int64_t delay_ms = MAX(backoff_ms, input->delay_ms);

    if (input->split)
        enter(step, PHASE_READY, 0);
    else if (input->no_retry || has_expired(step) ||
             (retry->max_attempts && failures >= retry->max_attempts) ||
             step->now_ms + delay_ms > lifecycle_age_limit_ms(delivery, step->policy))
        enter(step, PHASE_FAILED, 0);
    else
        enter_after(step, delay_ms);
}

static int64_t patience_ms(const struct step *step)
{
    return step->delivery->lease_ms ? step->delivery->lease_ms
                                    : step->policy->completion_timeout_ms;
}

static void plan_poll(struct step *step)
{
    /* Several polls must fit before each deadline, or a lost callback would cost an attempt. */
    int64_t longest_ms = CLAMP(patience_ms(step) / 4, 1, MINUTE_MS);
    struct retry backoff = {.initial_ms = SECOND_MS, .factor = 2, .max_delay_ms = longest_ms};
    int64_t delay_ms = retry_delay_ms(&backoff, ++step->delivery->polls, step->random);
    int64_t asked_ms = MIN(step->input->delay_ms, patience_ms(step) / 2);
    enter(step, PHASE_AWAITING, step->now_ms + MAX(delay_ms, asked_ms));
}

static void await_report(struct step *step)
{
    struct delivery *delivery = step->delivery;
    delivery->deadline_ms = step->now_ms + patience_ms(step);
    if (delivery->phase == PHASE_POLLING || step->input->pollable)
        plan_poll(step);
    else
        enter(step, PHASE_AWAITING, is_awaiting(delivery) ? delivery->due_ms : 0);
}

static void take_outcome(struct step *step)
{
    step->transition.decisive = true;
    if (step->input->outcome == OUTCOME_COMPLETED)
        enter(step, PHASE_COMPLETED, 0);
    else if (step->input->outcome == OUTCOME_WORKING)
        await_report(step);
    else
        retry_or_fail(step, false);
}

/*
 * An attempt is not recorded until something is heard of it, and its response and its reports may
 * come in any order. Counts it if it is new, and says whether it is the attempt in hand.
 */
static bool count_attempt(struct step *step)
{
    struct delivery *delivery = step->delivery;
    if (step->input->attempt <= delivery->attempts)
        return step->input->attempt == delivery->attempts && is_awaiting(delivery);
    delivery->attempts = step->input->attempt;
    step->transition.verdict = VERDICT_CHANGED;
    return delivery->phase == PHASE_READY;
}

static void on_response(struct step *step)
{
    struct delivery *delivery = step->delivery;
    const struct input *input = step->input;
    bool first_heard = input->attempt > delivery->attempts;
    bool in_hand = count_attempt(step);
    bool open = !delivery_is_final(delivery);
    if (input->batch && in_hand && input->outcome == OUTCOME_COMPLETED)
        delivery->batch = input->batch;

    /* After a report, the subscriber has the work whatever became of the request. */
    if (first_heard ? in_hand || (open && input->outcome == OUTCOME_COMPLETED)
                    : in_hand && input->outcome == OUTCOME_COMPLETED)
        take_outcome(step);
    else if (in_hand && input->pollable)
        plan_poll(step);
}

static void on_report(struct step *step)
{
    struct delivery *delivery = step->delivery;
    enum outcome outcome = step->input->outcome;
    bool outdated = step->input->attempt <= delivery->attempts_before;
    if (delivery_is_final(delivery)) {
        bool repeat = (outcome == OUTCOME_COMPLETED && delivery->phase == PHASE_COMPLETED) ||
                      (outcome == OUTCOME_FAILED && delivery->phase == PHASE_FAILED);
        step->transition.verdict = repeat ? VERDICT_UNCHANGED : VERDICT_REFUSED;
    } else if (!outdated && (count_attempt(step) || outcome == OUTCOME_COMPLETED)) {
        take_outcome(step);
    } else if (outdated ||
               (outcome == OUTCOME_WORKING && step->transition.verdict != VERDICT_CHANGED)) {
        step->transition.verdict = VERDICT_REFUSED;
    }
}

static void on_deadline(struct step *step)
{
    bool leased = step->delivery->lease_ms;
    step->transition.lapsed = true;
    step->transition.reason =
        leased ? "the lease ended with no report" : "no report came before the completion deadline";
    retry_or_fail(step, leased);
}

static void on_timer(struct step *step)
{
    struct delivery *delivery = step->delivery;
    if (delivery->escalate_ms && delivery->escalate_ms <= step->now_ms) {
        delivery->escalate_ms = 0;
        step->transition = (struct transition){VERDICT_CHANGED, .escalate = true};
    }
    int64_t timer_ms = delivery_timer_ms(delivery);
    if (!timer_ms || timer_ms > step->now_ms)
        return;

    if (is_awaiting(delivery) && delivery->deadline_ms <= step->now_ms) {
        on_deadline(step);
    } else if (is_awaiting(delivery)) {
        enter(step, PHASE_POLLING, 0);
    } else if (!has_expired(step) || (delivery->phase == PHASE_READY && step->input->in_flight)) {
        /* A request that is under way may still succeed, so its expiry is put off. */
        enter(step, PHASE_READY, has_expired(step) ? step->now_ms + SECOND_MS : 0);
    } else {
        step->transition.reason = TTL_PASSED;
        enter(step, PHASE_FAILED, 0);
    }
}

/* Waits that were planned at a time which is now in the future start again. Set times stay. */
static void on_replan(struct step *step)
{
    struct delivery *delivery = step->delivery;
    int64_t ahead_ms = delivery->updated_ms - step->now_ms;
    bool has_set_time =
        delivery->phase == PHASE_DELAYED && delivery->attempts == delivery->attempts_before;
    if (ahead_ms <= 0 || has_set_time)
        return;
    int64_t *ends_ms[] = {&delivery->due_ms, &delivery->deadline_ms, &delivery->escalate_ms};
    for (size_t i = 0; i < G_N_ELEMENTS(ends_ms); i++)
        *ends_ms[i] -= *ends_ms[i] ? ahead_ms : 0;
    step->transition.verdict = VERDICT_CHANGED;
}

static void on_replay(struct step *step)
{
    struct delivery *delivery = step->delivery;
    if (delivery_is_final(delivery)) {
        forgive_attempts(delivery);
        delivery->started_ms = step->now_ms + step->input->delay_ms;
        delivery->expires_ms = 0;
        delivery->priority = step->input->priority;
        delivery->chain = step->input->chain;
        delivery->batch = 0;
        step->transition.decisive = true;
        enter_after(step, step->input->delay_ms);
    } else if (delivery->phase == PHASE_DELAYED && delivery->attempts > delivery->attempts_before) {
        enter(step, PHASE_READY, 0);
    }
}

static void on_lease(struct step *step)
{
    step->delivery->attempts++;
    step->delivery->lease_ms = step->input->delay_ms;
    await_report(step);
}

static void on_abandon(struct step *step)
{
    step->transition.decisive = true;
    step->transition.reason = has_expired(step) ? TTL_PASSED : NULL;
    enter(step, PHASE_FAILED, 0);
}

static void on_enlist(struct step *step)
{
    struct delivery *delivery = step->delivery;
    /* What was tried in other company does not count against it. */
    if (delivery->batch)
        forgive_attempts(delivery);
    delivery->batch = step->input->batch;
    delivery->expires_ms = 0;
    enter(step, step->input->leads ? PHASE_READY : PHASE_FOLLOWING, 0);
}

static void on_follow(struct step *step)
{
    static const enum phase phases[] = {
        [OUTCOME_NONE] = PHASE_FOLLOWING,
        [OUTCOME_COMPLETED] = PHASE_COMPLETED,
        [OUTCOME_FAILED] = PHASE_FAILED,
        [OUTCOME_WORKING] = PHASE_FOLLOWING,
    };
    step->delivery->attempts = step->input->attempt;
    step->delivery->throttles += step->input->throttled;
    step->transition.decisive = true;
    enter(step, phases[step->input->outcome], 0);
}

static void dispatch(struct step *step)
{
    const struct delivery *delivery = step->delivery;
    enum input_kind kind = step->input->kind;
    if (kind == INPUT_RESPONSE) {
        on_response(step);
    } else if (kind == INPUT_REPORT) {
        on_report(step);
    } else if (kind == INPUT_TIMER) {
        on_timer(step);
    } else if (kind == INPUT_REPLAN) {
        on_replan(step);
    } else if (kind == INPUT_REPLAY) {
        on_replay(step);
    } else if (kind == INPUT_LEASE && delivery->phase == PHASE_READY) {
        on_lease(step);
    } else if (kind == INPUT_ABANDON && delivery->phase == PHASE_READY) {
        on_abandon(step);
    } else if (kind == INPUT_ENLIST && (delivery->phase == PHASE_READY ||
                                        (delivery->batch && !delivery_is_final(delivery)))) {
        on_enlist(step);
    } else if (kind == INPUT_FOLLOW && delivery->phase == PHASE_FOLLOWING) {
        on_follow(step);
    } else if (kind == INPUT_RELEASE &&
               (delivery->phase == PHASE_BLOCKED || delivery->phase == PHASE_FOLLOWING)) {
        enter(step, PHASE_READY, 0);
    } else if (kind == INPUT_NO_NEWS && delivery->phase == PHASE_POLLING) {
        plan_poll(step);
    } else if (kind == INPUT_COLLAPSE && delivery->phase == PHASE_DELAYED && !delivery->attempts) {
        step->transition.decisive = true;
        step->delivery->collapsed = 0;
        enter(step, PHASE_COMPLETED, 0);
    } else if (kind == INPUT_CANCEL && !delivery_is_final(delivery)) {
        step->transition.decisive = true;
        enter(step, PHASE_CANCELLED, 0);
    }
}

struct transition lifecycle_apply(struct delivery *delivery, const struct input *input,
                                  const struct subscription *policy, int64_t now_ms, double random)
{
    struct step step = {delivery, input, policy, now_ms, random, {.verdict = VERDICT_UNCHANGED}};
    dispatch(&step);
    if (step.transition.verdict == VERDICT_CHANGED) {
        delivery->version++;
        delivery->updated_ms = now_ms;
    }
    return step.transition;
}
