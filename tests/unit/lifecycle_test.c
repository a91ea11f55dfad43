/* The lifecycle of a delivery under any order of events, and over days of virtual time. */
#include "delivery/lifecycle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { SEEDS = 5000, MOVES = 120, ROUNDS_MAX = 100000 };

#define START_MS INT64_C(1700000000000)

/* One delivery, with what its lane and its subscriber would know of it. */
struct world {
    unsigned seed;
    GRand *random;
    struct subscription policy;
    struct delivery delivery;
    bool pulled;
    int64_t now_ms;
    int issued;    /* the highest attempt that the subscriber has a completion URL for */
    int in_flight; /* the attempt whose request is open, or 0 */
    int polled;    /* the attempt whose poll is open, or 0 */
};

struct move {
    struct delivery before;
    struct input input;
    struct transition transition;
};

static bool tried[PHASE_CANCELLED + 1][INPUT_REPLAY + 1];

static void require(const struct world *world, bool holds, const char *promise)
{
    if (!holds)
        fail_msg("With seed %u, it is not so that %s.", world->seed, promise);
}

static int below(struct world *world, int limit)
{
    return g_rand_int_range(world->random, 0, limit);
}

static bool one_in(struct world *world, int chances)
{
    return below(world, chances) == 0;
}

/* One time in three, some seconds; else 0. */
static int64_t optional_ms(struct world *world, int seconds_max)
{
    return one_in(world, 3) ? 1 + below(world, seconds_max * 1000) : 0;
}

static void check_places(const struct world *world)
{
    const struct delivery *delivery = &world->delivery;
    struct place places[PLACES_MAX];
    size_t count = delivery_places(delivery, places);
    bool awaiting = delivery_state(delivery) == STATE_AWAITING;

    if (delivery_is_final(delivery))
        require(world, count == 0, "a final delivery is in no queue");
    else if (delivery->phase == PHASE_BLOCKED)
        require(world, delivery->chained, "a blocked delivery is in its chain");
    else if (delivery->phase == PHASE_FOLLOWING)
        require(world, places[count - 1].queue == QUEUE_BATCH && places[0].queue >= QUEUE_TIMER,
                "a follower is in its batch, and is never sent by itself");
    else
        require(world, delivery_work_queue(delivery) != QUEUE_COUNT || delivery_timer_ms(delivery),
                "an unfinished delivery has work or a timer ahead of it");
    require(world, !delivery->batch || !delivery->expires_ms, "no ttl takes a row from a batch");
    require(world, awaiting == (delivery->deadline_ms != 0), "only the awaiting have a deadline");
    require(world, !awaiting || delivery_timer_ms(delivery) <= delivery->deadline_ms,
            "a timer fires by the deadline");
}

static void check_bookkeeping(const struct world *world, const struct move *move)
{
    const struct delivery *before = &move->before, *after = &world->delivery;
    if (move->transition.verdict == VERDICT_CHANGED)
        require(world, after->version == before->version + 1, "each change is a new version");
    else
        assert_memory_equal(before, after, sizeof *after);
    require(world, after->attempts >= before->attempts && after->attempts <= world->issued,
            "attempts are never forgotten or invented");
    if (delivery_is_final(before) && move->input.kind != INPUT_REPLAY)
        require(world, after->phase == before->phase && !move->transition.decisive,
                "a final state and its result stand until a replay");
    if (after->phase == PHASE_COMPLETED && before->phase != PHASE_COMPLETED)
        require(world,
                move->input.outcome == OUTCOME_COMPLETED ||
                    (move->input.kind == INPUT_COLLAPSE && !before->attempts),
                "only the subscriber completes what it has been sent");
    if (after->phase == PHASE_CANCELLED && before->phase != PHASE_CANCELLED)
        require(world, move->input.kind == INPUT_CANCEL, "only a cancel cancels");
}

static void check_report(const struct world *world, const struct move *move)
{
    const struct delivery *before = &move->before, *after = &world->delivery;
    const struct input *input = &move->input;
    bool changed = move->transition.verdict == VERDICT_CHANGED;
    bool awaited = delivery_state(before) == STATE_AWAITING && input->attempt == before->attempts;

    if (delivery_is_final(before) || input->attempt <= before->attempts_before)
        require(world, !changed, "a report after the end, or from before a replay, is ignored");
    else if (input->outcome == OUTCOME_COMPLETED)
        require(world, after->phase == PHASE_COMPLETED, "completed counts from any attempt");
    else if (!awaited && input->attempt <= before->attempts)
        require(world, !changed, "nothing else counts from a superseded attempt");
    else if (awaited && input->outcome == OUTCOME_WORKING)
        require(world, after->deadline_ms > world->now_ms, "working renews the deadline");
    else if (awaited)
        require(world, delivery_state(after) != STATE_AWAITING, "failed ends the attempt");
}

static void check_response(const struct world *world, const struct move *move)
{
    const struct delivery *before = &move->before, *after = &world->delivery;
    require(world, after->attempts == world->issued, "every response is counted");
    if (move->input.attempt <= before->attempts && move->input.outcome != OUTCOME_COMPLETED)
        require(world,
                delivery_state(after) == delivery_state(before) && !move->transition.decisive,
                "a report that overtook the response stands");
}

static void check_failure(const struct world *world, const struct move *move)
{
    const struct delivery *after = &world->delivery;
    const struct retry *retry = &world->policy.retry;
    int64_t limit_ms = lifecycle_age_limit_ms(after, &world->policy);
    int64_t longest_ms = MAX(retry->max_delay_ms, move->input.delay_ms);
    int failures = after->attempts - after->attempts_before - after->throttles;
    bool spent = move->input.no_retry ||
                 (after->expires_ms && after->expires_ms <= world->now_ms) ||
                 (retry->max_attempts && failures >= retry->max_attempts);

    if (move->input.split) {
        require(world, after->phase == PHASE_READY,
                "a refused batch is halved at once, past any limit");
        return;
    }
    if (after->phase == PHASE_FAILED) {
        require(world, spent || world->now_ms + longest_ms > limit_ms, "giving up has a reason");
        return;
    }
    int64_t retry_ms = MAX(after->due_ms, world->now_ms);
    require(world, !spent && retry_ms <= limit_ms, "a retry is within every limit");
    require(world, retry_ms >= world->now_ms + move->input.delay_ms, "Retry-After is obeyed");
    require(world, retry_ms <= world->now_ms + longest_ms, "the wait is capped");
}

static void check_timer(const struct world *world, const struct move *move)
{
    int64_t was_ms = delivery_timer_ms(&move->before);
    int64_t next_ms = delivery_timer_ms(&world->delivery);
    bool due = was_ms && was_ms <= world->now_ms;
    require(world, due == (move->transition.verdict == VERDICT_CHANGED), "a timer acts when due");
    require(world, !next_ms || next_ms > world->now_ms, "a timer does not spin");
    if (move->before.phase == PHASE_READY && move->input.in_flight)
        require(world, world->delivery.phase == PHASE_READY, "a request outlives its ttl");
}

static void check_enlist(const struct world *world, const struct move *move)
{
    const struct delivery *before = &move->before, *after = &world->delivery;
    const struct input *input = &move->input;
    bool joins = before->phase == PHASE_READY || (before->batch && !delivery_is_final(before));
    require(world, joins == (move->transition.verdict == VERDICT_CHANGED),
            "only what is ready, or unfinished in another batch, joins a batch");
    if (!joins)
        return;
    require(world,
            after->batch == input->batch &&
                after->phase == (input->leads ? PHASE_READY : PHASE_FOLLOWING),
            "it leads or follows as it is told");
    require(world, !before->batch || after->attempts_before == after->attempts,
            "the attempts of an earlier batch are not held against it");
    require(world, after->chained == before->chained && after->escalate_ms == before->escalate_ms,
            "it keeps its place in its chain, and its fallback");
}

static void check_follow(const struct world *world, const struct move *move)
{
    const struct delivery *after = &world->delivery;
    enum outcome outcome = move->input.outcome;
    if (move->before.phase != PHASE_FOLLOWING)
        require(world, move->transition.verdict == VERDICT_UNCHANGED, "only a follower follows");
    else
        require(world,
                after->attempts == move->input.attempt &&
                    (after->phase == PHASE_COMPLETED) == (outcome == OUTCOME_COMPLETED) &&
                    (after->phase == PHASE_FAILED) == (outcome == OUTCOME_FAILED),
                "a follower shares its leader's attempt and its end");
}

static void check_collapse(const struct world *world, const struct move *move)
{
    bool waiting = move->before.phase == PHASE_DELAYED && !move->before.attempts;
    require(world, waiting == (move->transition.verdict == VERDICT_CHANGED),
            "only a summary that has yet to go is collapsed");
    require(world,
            !waiting || (world->delivery.phase == PHASE_COMPLETED && !world->delivery.collapsed),
            "a collapsed delivery is complete, and stands for nothing");
}

static void check_escalation(const struct world *world, const struct move *move)
{
    int64_t armed_ms = move->before.escalate_ms;
    bool overdue = move->input.kind == INPUT_TIMER && armed_ms <= world->now_ms;
    bool due = armed_ms && (overdue || world->delivery.phase == PHASE_FAILED);
    require(world, move->transition.escalate == due, "it escalates when it is overdue or fails");
    require(world, !due || !world->delivery.escalate_ms, "it escalates once");
}

static void check_repeat(const struct world *world, const struct input *input)
{
    struct delivery again = world->delivery;
    struct transition transition = lifecycle_apply(&again, input, &world->policy, world->now_ms, 0);
    bool restated = input->kind == INPUT_ENLIST || (input->kind == INPUT_FOLLOW && !input->outcome);
    if (input->outcome == OUTCOME_WORKING || restated)
        require(world,
                again.phase == world->delivery.phase &&
                    again.attempts == world->delivery.attempts &&
                    again.deadline_ms == world->delivery.deadline_ms,
                "repeated progress or membership changes no state");
    else
        require(world, transition.verdict != VERDICT_CHANGED, "a repeat changes nothing");
}

static void join_chain(struct world *world)
{
    if (lifecycle_must_join(&world->delivery))
        lifecycle_join(&world->delivery, one_in(world, 2));
}

static void apply(struct world *world, struct input input)
{
    struct move move = {.input = input};
    /* With its padding, so that the two can be compared as bytes. */
    memcpy(&move.before, &world->delivery, sizeof move.before);
    tried[move.before.phase][input.kind] = true;
    move.transition = lifecycle_apply(&world->delivery, &input, &world->policy, world->now_ms,
                                      g_rand_double(world->random));

    check_bookkeeping(world, &move);
    if (input.kind == INPUT_RESPONSE)
        check_response(world, &move);
    if (input.kind == INPUT_REPORT)
        check_report(world, &move);
    if (input.kind == INPUT_TIMER)
        check_timer(world, &move);
    if (input.kind == INPUT_ENLIST)
        check_enlist(world, &move);
    if (input.kind == INPUT_COLLAPSE)
        check_collapse(world, &move);
    if (input.kind == INPUT_FOLLOW)
        check_follow(world, &move);
    else if (move.transition.lapsed ||
             (move.transition.decisive && input.outcome == OUTCOME_FAILED))
        check_failure(world, &move);
    check_escalation(world, &move);
    check_repeat(world, &input);
    join_chain(world);
    check_places(world);
}

static struct input any_word(struct world *world, enum input_kind kind, int attempt)
{
    static const enum outcome outcomes[] = {OUTCOME_COMPLETED, OUTCOME_FAILED,  OUTCOME_FAILED,
                                            OUTCOME_WORKING,   OUTCOME_WORKING, OUTCOME_WORKING};
    struct input input = {kind, attempt, .outcome = outcomes[below(world, G_N_ELEMENTS(outcomes))]};
    input.no_retry = one_in(world, 8);
    input.delay_ms = optional_ms(world, 30);
    if (kind == INPUT_RESPONSE) {
        input.pollable = input.outcome == OUTCOME_WORKING && one_in(world, 2);
        input.split = input.outcome == OUTCOME_FAILED && world->delivery.batch && one_in(world, 3);
        input.throttled = input.outcome == OUTCOME_FAILED && input.delay_ms && one_in(world, 2);
    }
    return input;
}

/* What a lane does in its turn. It has at most one request open for a delivery. */
static void start_work(struct world *world)
{
    const struct delivery *delivery = &world->delivery;
    if (world->in_flight || world->polled)
        return;
    if (delivery->phase == PHASE_POLLING)
        world->polled = delivery->attempts;
    if (delivery->phase != PHASE_READY)
        return;
    world->issued = delivery->attempts + 1;
    if (world->pulled)
        apply(world, (struct input){INPUT_LEASE, .delay_ms = 1000 + below(world, 30000)});
    else
        world->in_flight = world->issued;
}

static void end_request(struct world *world)
{
    if (world->in_flight)
        apply(world, any_word(world, INPUT_RESPONSE, world->in_flight));
    else if (world->polled && one_in(world, 2))
        apply(world, any_word(world, INPUT_REPORT, world->polled));
    else if (world->polled)
        apply(world, (struct input){.kind = INPUT_NO_NEWS});
    world->in_flight = world->polled = 0;
}

static void call_back(struct world *world)
{
    int attempt = world->issued - (one_in(world, 3) ? below(world, 4) : 0);
    if (attempt > 0)
        apply(world, any_word(world, INPUT_REPORT, attempt));
}

static void run_to_timer(struct world *world)
{
    world->now_ms = MAX(world->now_ms, delivery_timer_ms(&world->delivery));
    apply(world, (struct input){INPUT_TIMER, .in_flight = world->in_flight});
}

/* The wall clock may also step back. */
static void move_clock(struct world *world)
{
    world->now_ms += below(world, 25000) - 5000;
    apply(world, (struct input){INPUT_TIMER, .in_flight = world->in_flight});
}

static void replan(struct world *world)
{
    struct delivery before = world->delivery;
    world->now_ms -= below(world, 25000);
    apply(world, (struct input){.kind = INPUT_REPLAN});
    const struct delivery *after = &world->delivery;
    require(world, after->phase == before.phase && after->expires_ms == before.expires_ms,
            "planning again changes neither the phase nor the expiry");
    require(world,
            after->deadline_ms - after->updated_ms == before.deadline_ms - before.updated_ms ||
                !before.deadline_ms,
            "a wait that starts again is as long as it was");
}

/* The store keeps the delivery and the subscriber its URLs; only the open request is lost. */
static void restart(struct world *world)
{
    world->in_flight = world->polled = 0;
}

static void step_in(struct world *world)
{
    static const enum input_kind kinds[] = {INPUT_CANCEL,  INPUT_RELEASE, INPUT_RELEASE,
                                            INPUT_ABANDON, INPUT_NO_NEWS, INPUT_COLLAPSE,
                                            INPUT_DISBAND};
    apply(world, (struct input){.kind = kinds[below(world, G_N_ELEMENTS(kinds))]});
}

/* After a batch's first attempt, or when it is halved or disbanded. No request is then open. */
static void enlist(struct world *world)
{
    int64_t batch = world->delivery.batch && one_in(world, 4) ? 0 : world->delivery.batch + 1;
    if (!world->in_flight)
        apply(world,
              (struct input){INPUT_ENLIST, .batch = batch, .leads = !batch || one_in(world, 2)});
}

static void follow_with(struct world *world, enum outcome outcome)
{
    int attempt = world->delivery.attempts + 1;
    if (world->delivery.phase == PHASE_FOLLOWING)
        world->issued = MAX(world->issued, attempt);
    apply(world, (struct input){INPUT_FOLLOW, attempt, .outcome = outcome});
}

static void follow(struct world *world)
{
    static const enum outcome outcomes[] = {OUTCOME_NONE, OUTCOME_COMPLETED, OUTCOME_FAILED};
    follow_with(world, outcomes[below(world, G_N_ELEMENTS(outcomes))]);
}

static void replay(struct world *world)
{
    bool was_final = delivery_is_final(&world->delivery);
    apply(world, (struct input){INPUT_REPLAY, .priority = PRIORITY_LOW,
                                .chain = world->delivery.chain, .delay_ms = optional_ms(world, 9)});
    require(world, !delivery_is_final(&world->delivery), "a replay leaves work to do");
    require(world, !was_final || !world->delivery.expires_ms, "a replay lifts the ttl");
    require(world, !was_final || !world->delivery.batch, "a replay leaves the old batch");
}

static void begin_any_world(struct world *world, unsigned seed)
{
    *world = (struct world){seed, g_rand_new_with_seed(seed), .now_ms = START_MS};
    world->pulled = one_in(world, 3);
    world->policy.completion_timeout_ms = 1000 + below(world, 60000);
    struct retry *retry = &world->policy.retry;
    retry->initial_ms = 500 + below(world, 5000);
    retry->factor = 1 + below(world, 3);
    retry->max_delay_ms = 1000 + below(world, 60000);
    retry->max_age_ms = 1 + below(world, 600000);
    retry->max_attempts = below(world, 6);

    struct event event = {.id = 1, .created_ms = START_MS};
    event.deliver_ms = START_MS + optional_ms(world, 60);
    int64_t ttl_ms = optional_ms(world, 120);
    event.expires_ms = ttl_ms ? event.deliver_ms + ttl_ms : 0;
    world->delivery = delivery_initial(&event, 1);
    if (world->delivery.phase == PHASE_READY && one_in(world, 4))
        lifecycle_summarize(&world->delivery, 2, START_MS + 1 + below(world, 60000));
    world->delivery.chain = one_in(world, 3);
    world->policy.fallback = one_in(world, 3);
    world->policy.fallback_after_ms = 1 + below(world, 120000);
    lifecycle_arm_fallback(&world->delivery, &world->policy);
    join_chain(world);
}

/* From here on the subscriber answers every request with `outcome`, and never reports. */
static void run_out(struct world *world, enum outcome outcome)
{
    restart(world);
    for (int round = 0; !delivery_is_final(&world->delivery); round++) {
        require(world, round < ROUNDS_MAX, "everything ends when time runs on");
        start_work(world);
        if (world->in_flight)
            apply(world, (struct input){INPUT_RESPONSE, world->in_flight, outcome,
                                        .pollable = outcome == OUTCOME_WORKING});
        else if (world->polled)
            apply(world, (struct input){.kind = INPUT_NO_NEWS});
        else if (world->delivery.phase == PHASE_BLOCKED)
            apply(world, (struct input){.kind = INPUT_RELEASE});
        else if (world->delivery.phase == PHASE_FOLLOWING)
            follow_with(world, OUTCOME_FAILED);
        else
            run_to_timer(world);
        world->in_flight = world->polled = 0;
    }
}

static void every_promise_holds_in_any_order(void **state G_GNUC_UNUSED)
{
    static void (*const moves[])(struct world *) = {
        start_work, start_work,   start_work,   end_request, end_request,
        call_back,  run_to_timer, run_to_timer, move_clock,  restart,
        step_in,    replay,       enlist,       follow,      replan,
    };
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct world world;
        begin_any_world(&world, seed);
        for (int left = below(&world, MOVES); left > 0; left--)
            moves[below(&world, G_N_ELEMENTS(moves))](&world);
        run_out(&world, seed % 2 ? OUTCOME_FAILED : OUTCOME_WORKING);
        g_rand_free(world.random);
    }

    /* Or the promises would hold only for want of trying. */
    for (enum phase phase = PHASE_READY; phase <= PHASE_CANCELLED; phase++)
        for (enum input_kind kind = INPUT_RESPONSE; kind <= INPUT_REPLAY; kind++)
            if (!tried[phase][kind] && kind != INPUT_LEASE &&
                ((phase != PHASE_POLLING && phase != PHASE_FOLLOWING) || kind != INPUT_RESPONSE))
                fail_msg("No seed gave input %d to phase %d.", kind, phase);
}

static void begin_default_world(struct world *world, unsigned seed)
{
    g_autoptr(subscription_t) defaults = subscription_new();
    *world = (struct world){seed, g_rand_new_with_seed(seed), .now_ms = START_MS};
    world->policy.retry = defaults->retry;
    world->policy.completion_timeout_ms = defaults->completion_timeout_ms;
    world->delivery = delivery_initial(&(struct event){.id = 1, .created_ms = START_MS}, 1);
}

static void assert_three_days_of_retries(struct world *world)
{
    int64_t start_ms = world->now_ms;
    int attempts_before = world->delivery.attempts;
    run_out(world, OUTCOME_FAILED);
    assert_int_equal(world->delivery.phase, PHASE_FAILED);
    assert_in_range(world->now_ms - start_ms, 3 * DAY_MS - HOUR_MS, 3 * DAY_MS);
    /* Eight short waits, and then one of 30 to 60 minutes each time. */
    assert_in_range(world->delivery.attempts - attempts_before, 90, 120);
}

static void retries_last_three_days_and_again_after_a_replay(void **state G_GNUC_UNUSED)
{
    for (unsigned seed = 1; seed <= 100; seed++) {
        struct world world;
        begin_default_world(&world, seed);
        assert_three_days_of_retries(&world);

        world.now_ms += 10 * DAY_MS;
        apply(&world, (struct input){.kind = INPUT_REPLAY});
        assert_three_days_of_retries(&world);
        g_rand_free(world.random);
    }
}

static void the_three_days_count_from_the_end_of_a_pause(void **state G_GNUC_UNUSED)
{
    struct world world;
    begin_default_world(&world, 1);
    world.now_ms += 10 * DAY_MS;
    world.policy.resumed_ms = world.now_ms;
    assert_three_days_of_retries(&world);
    g_rand_free(world.random);
}

static void progress_keeps_one_attempt_alive_for_a_week(void **state G_GNUC_UNUSED)
{
    struct world world;
    begin_default_world(&world, 1);
    start_work(&world);
    for (; world.now_ms < START_MS + 7 * DAY_MS; world.now_ms += 4 * MINUTE_MS) {
        apply(&world, (struct input){.kind = INPUT_TIMER});
        apply(&world, (struct input){INPUT_REPORT, 1, .outcome = OUTCOME_WORKING});
    }
    assert_int_equal(world.delivery.phase, PHASE_AWAITING);
    assert_int_equal(world.delivery.attempts, 1);
    g_rand_free(world.random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_promise_holds_in_any_order),
        cmocka_unit_test(retries_last_three_days_and_again_after_a_replay),
        cmocka_unit_test(the_three_days_count_from_the_end_of_a_pause),
        cmocka_unit_test(progress_keeps_one_attempt_alive_for_a_week),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
