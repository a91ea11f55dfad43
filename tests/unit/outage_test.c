/*
 * Days of outages in virtual time, under default settings. The real policy (health_observe and
 * lifecycle_apply) drives a model of a lane, whose requests go in rounds and take 100 ms.
 */
#include "core/clock.h"
#include "delivery/health.h"
#include "delivery/lifecycle.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define START_MS (20000 * DAY_MS)
#define DISABLE_AFTER_MS (5 * DAY_MS)

enum { SEEDS = 5, DELIVERIES_MAX = 4000, ROUND_MS = 100, SILENCE = 0 };

struct world {
    GRand *random;
    struct subscription *subscription;
    struct health health;
    int64_t now_ms;
    int status; /* what the subscriber answers */
    bool probe_newest;
    struct delivery deliveries[DELIVERIES_MAX];
    int oldest, count; /* those before `oldest` are finished */

    int requests, completed, failed;
    unsigned widest_round;
    int news[NEWS_HOPELESS + 1];
    int64_t disabled_ms;
};

static struct world *world_new(int seed)
{
    struct world *world = g_new0(struct world, 1);
    world->random = g_rand_new_with_seed((guint32)seed);
    world->subscription = subscription_new();
    world->now_ms = START_MS;
    health_reset(&world->health, world->subscription);
    return world;
}

static void world_free(struct world *world)
{
    g_rand_free(world->random);
    subscription_unref(world->subscription);
    g_free(world);
}

static void publish(struct world *world, int count)
{
    assert_true(world->count + count <= DELIVERIES_MAX);
    while (count-- > 0)
        world->deliveries[world->count++] = (struct delivery){.started_ms = world->now_ms};
}

static void apply(struct world *world, struct delivery *delivery, struct input input)
{
    lifecycle_apply(delivery, &input, world->subscription, world->now_ms,
                    g_rand_double(world->random));
    world->completed += delivery->phase == PHASE_COMPLETED;
    world->failed += delivery->phase == PHASE_FAILED;
}

/* Lists what may be sent, and returns when the next of the rest may. */
static int64_t collect_ready(struct world *world, GPtrArray *ready)
{
    int64_t next_ms = NEVER;
    while (world->oldest < world->count && delivery_is_final(&world->deliveries[world->oldest]))
        world->oldest++;
    for (int i = world->oldest; i < world->count; i++) {
        struct delivery *delivery = &world->deliveries[i];
        if (delivery->phase == PHASE_DELAYED && delivery->due_ms <= world->now_ms)
            apply(world, delivery, (struct input){.kind = INPUT_TIMER});
        if (delivery->phase == PHASE_READY && breaker_is_open(&world->health.breaker) &&
            lifecycle_age_limit_ms(delivery, world->subscription) <= world->now_ms)
            apply(world, delivery, (struct input){.kind = INPUT_ABANDON});
        if (delivery->phase == PHASE_READY)
            g_ptr_array_add(ready, delivery);
        else if (delivery->phase == PHASE_DELAYED)
            next_ms = MIN(next_ms, delivery->due_ms);
    }
    return next_ms;
}

static void answer(struct world *world, struct delivery *delivery, struct observation seen)
{
    seen.random = g_rand_double(world->random);
    enum news news = health_observe(&world->health, &seen, world->subscription, DISABLE_AFTER_MS);
    world->news[news]++;
    if (news == NEWS_HOPELESS || news == NEWS_GONE)
        world->disabled_ms = world->now_ms;

    bool throttled = seen.status == 429;
    world->requests++;
    apply(
        world, delivery,
        (struct input){INPUT_RESPONSE, delivery->attempts + 1,
                       status_is_success(seen.status) ? OUTCOME_COMPLETED : OUTCOME_FAILED,
                       .throttled = throttled,
                       .delay_ms = throttled ? health_wait_ms(&world->health, world->now_ms) : 0});
}

static void send_round(struct world *world, const GPtrArray *ready)
{
    unsigned width = MIN(health_concurrency(&world->health, world->subscription), ready->len);
    world->widest_round = MAX(world->widest_round, width);
    world->now_ms += ROUND_MS;
    struct observation seen = {
        .status = world->status,
        .probe = breaker_is_open(&world->health.breaker),
        .pressed = ready->len > width,
        .cuts_at_start = world->health.window.cuts,
        .steady_ms = world->now_ms,
        .wall_ms = world->now_ms,
    };
    world->probe_newest = seen.probe && !world->probe_newest;
    for (unsigned i = 0; i < width; i++)
        answer(world, ready->pdata[world->probe_newest ? ready->len - 1 : i], seen);
}

static void run_for(struct world *world, int status, int64_t duration_ms)
{
    world->status = status;
    for (int64_t end_ms = world->now_ms + duration_ms;
         world->now_ms < end_ms && !world->disabled_ms;) {
        int64_t wait_ms = health_wait_ms(&world->health, world->now_ms);
        g_autoptr(GPtrArray) ready = g_ptr_array_new();
        int64_t next_ms = wait_ms ? world->now_ms + wait_ms : collect_ready(world, ready);
        if (ready->len)
            send_round(world, ready);
        else
            world->now_ms = MIN(next_ms, end_ms);
    }
}

/* With an event every hour. */
static void trickle_for(struct world *world, int status, int hours)
{
    while (hours-- > 0 && !world->disabled_ms) {
        publish(world, 1);
        run_for(world, status, HOUR_MS);
    }
}

static int count_untried(const struct world *world)
{
    int untried = 0;
    for (int i = 0; i < world->count; i++)
        untried += world->deliveries[i].attempts == 0;
    return untried;
}

static void two_dead_days_cost_a_probe_a_minute_and_lose_nothing(void **state G_GNUC_UNUSED)
{
    for (int seed = 1; seed <= SEEDS; seed++) {
        struct world *world = world_new(seed);
        publish(world, 2000);
        run_for(world, SILENCE, 10 * MINUTE_MS);
        world->requests = 0;
        world->widest_round = 0;

        run_for(world, seed % 2 ? SILENCE : 503, 2 * DAY_MS);
        assert_in_range(world->requests, 2 * 24 * 60, 2 * 2 * 24 * 60);
        assert_int_equal(world->widest_round, 1);
        assert_in_range(count_untried(world), 1850, 2000);

        /* Only the few that served as probes wait out a retry delay of their own. */
        run_for(world, 204, MINUTE_MS + 5 * SECOND_MS);
        assert_in_range(world->completed, 1850, 2000);
        run_for(world, 204, HOUR_MS);
        assert_int_equal(world->completed, 2000);
        assert_int_equal(world->news[NEWS_FAILING], 1);
        assert_int_equal(world->news[NEWS_RECOVERED], 1);
        world_free(world);
    }
}

static void five_days_of_unbroken_failure_disable(void **state G_GNUC_UNUSED)
{
    const int statuses[] = {SILENCE, 404, 500, 503};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
        struct world *world = world_new((int)i);
        trickle_for(world, statuses[i], 6 * 24);
        assert_in_range(world->disabled_ms - START_MS, 5 * DAY_MS, 5 * DAY_MS + HOUR_MS);
        /* Those of the first two days have passed their max_age. */
        assert_in_range(world->failed, 47, 51);
        world_free(world);
    }
}

static void one_success_starts_the_five_days_again(void **state G_GNUC_UNUSED)
{
    struct world *world = world_new(1);
    for (int spell = 0; spell < 3; spell++) {
        trickle_for(world, SILENCE, 5 * 24 - 2);
        trickle_for(world, 204, 1);
    }
    assert_int_equal(world->disabled_ms, 0);
    world_free(world);
}

static void throttling_never_disables(void **state G_GNUC_UNUSED)
{
    struct world *world = world_new(1);
    trickle_for(world, 429, 7 * 24);
    assert_int_equal(world->disabled_ms, 0);
    assert_in_range(world->requests, 1, 2 * 7 * 24 * 60);
    world_free(world);
}

static void a_month_of_mixed_outages_loses_nothing(void **state G_GNUC_UNUSED)
{
    const int troubles[] = {SILENCE, 404, 429, 500, 502, 503};
    for (int seed = 1; seed <= SEEDS; seed++) {
        struct world *world = world_new(seed);
        while (world->now_ms < START_MS + 30 * DAY_MS) {
            publish(world, g_rand_int_range(world->random, 1, 40));
            for (int spell = 0; spell < 3; spell++)
                trickle_for(world, troubles[g_rand_int_range(world->random, 0, 6)],
                            g_rand_int_range(world->random, 0, 20));
            run_for(world, 204, HOUR_MS + 2 * MINUTE_MS);
            assert_int_equal(world->completed, world->count);
            assert_int_equal(world->disabled_ms, 0);
        }
        world_free(world);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_dead_days_cost_a_probe_a_minute_and_lose_nothing),
        cmocka_unit_test(five_days_of_unbroken_failure_disable),
        cmocka_unit_test(one_success_starts_the_five_days_again),
        cmocka_unit_test(throttling_never_disables),
        cmocka_unit_test(a_month_of_mixed_outages_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
