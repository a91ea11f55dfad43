/* Turns and slots, with lanes that only count. Requests end in the order that they began. */
#include "delivery/scheduler.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SLOTS = 64, LANES_MAX = 256, PLENTY = 1000000 };

struct counting_lane {
    struct seat seat;
    struct world *world;
    int waiting, started, in_flight, window;
    bool proven;
};

struct world {
    struct loop *loop;
    struct scheduler *scheduler;
    struct counting_lane lanes[LANES_MAX];
    int count;
    GQueue flights; /* of lanes */
    struct chore stop;
};

static bool take_turn(struct seat *seat)
{
    struct counting_lane *lane = OWNER(seat, struct counting_lane, seat);
    if (!lane->waiting || lane->in_flight == lane->window || !seat_may_start(seat, lane->proven)) {
        seat_forgo(seat);
        return false;
    }
    seat_hold(seat, 1);
    lane->waiting--;
    lane->started++;
    lane->in_flight++;
    g_queue_push_tail(&lane->world->flights, lane);
    return true;
}

static void stop(struct chore *chore)
{
    loop_stop(OWNER(chore, struct world, stop)->loop);
}

static void give_turns(struct world *world)
{
    chore_queue(world->loop, &world->stop);
    loop_run(world->loop);
}

static struct counting_lane *add_lanes(struct world *world, int count, const char *tenant,
                                       struct counting_lane model)
{
    struct counting_lane *first = &world->lanes[world->count];
    for (struct counting_lane *lane = first; lane < first + count; lane++) {
        *lane = model;
        lane->world = world;
        lane->seat.take_turn = take_turn;
        seat_join(&lane->seat, world->scheduler, tenant);
        seat_wake(&lane->seat);
    }
    world->count += count;
    return first;
}

static void end_request(struct world *world)
{
    struct counting_lane *lane = g_queue_pop_head(&world->flights);
    lane->in_flight--;
    seat_release(&lane->seat, 1);
    seat_wake(&lane->seat);
}

static void end_requests(struct world *world, int count)
{
    for (give_turns(world); count > 0 && world->flights.head; count--) {
        end_request(world);
        give_turns(world);
    }
}

static int set_up(void **state)
{
    struct world *world = *state = g_new0(struct world, 1);
    world->loop = loop_new();
    world->scheduler = scheduler_new(world->loop, SLOTS);
    world->stop.run = stop;
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    while (world->flights.head)
        end_request(world);
    for (int i = 0; i < world->count; i++)
        seat_leave(&world->lanes[i].seat);
    assert_false(scheduler_is_busy(world->scheduler));
    scheduler_free(world->scheduler);
    loop_free(world->loop);
    g_free(world);
    return 0;
}

static const struct counting_lane busy = {.waiting = PLENTY, .window = 256, .proven = true};
static const struct counting_lane hanging = {.waiting = PLENTY, .window = 4};
static const struct counting_lane alert = {.waiting = 1, .window = 4};

static void one_lane_takes_half_the_slots_at_most(void **state)
{
    const struct counting_lane *lane = add_lanes(*state, 1, "a", busy);
    end_requests(*state, 1000);
    assert_int_equal(lane->in_flight, SLOTS / 2);
}

static void hanging_lanes_leave_half_to_other_tenants_and_to_proven_lanes(void **state)
{
    struct world *world = *state;
    add_lanes(world, 200, "noisy", hanging);
    give_turns(world);
    assert_int_equal(world->flights.length, SLOTS / 2);

    const struct counting_lane *stranger = add_lanes(world, 1, "quiet", alert);
    const struct counting_lane *neighbour = add_lanes(world, 1, "noisy", busy);
    give_turns(world);
    assert_int_equal(stranger->started, 1);
    assert_true(neighbour->started >= SLOTS / 8);
}

static void tenants_take_turns_however_many_lanes_they_have(void **state)
{
    struct world *world = *state;
    add_lanes(world, 100, "large", hanging);
    const struct counting_lane *small = add_lanes(world, 1, "small", busy);
    give_turns(world);
    for (GList *flight = world->flights.head; flight->next && flight->next->next;
         flight = flight->next->next)
        assert_true((flight->data == small) != (flight->next->data == small));
}

static void busy_lanes_do_not_shut_out_a_new_one_of_their_tenant(void **state)
{
    add_lanes(*state, 6, "a", busy);
    end_requests(*state, 1000);
    const struct counting_lane *late = add_lanes(*state, 1, "a", alert);
    end_requests(*state, SLOTS);
    assert_int_equal(late->started, 1);
}

static void more_lanes_than_slots_all_get_a_share(void **state)
{
    struct world *world = *state;
    for (int i = 0; i < 200; i++) {
        g_autofree char *tenant = g_strdup_printf("tenant-%d", i % 50);
        add_lanes(world, 1, tenant, i % 2 ? busy : hanging);
    }
    end_requests(world, 200 * 100);
    assert_true(world->flights.length <= SLOTS);
    for (int i = 0; i < world->count; i++)
        assert_in_range(world->lanes[i].started, 25, 400);
}

static void no_lane_is_forgotten_in_any_mix(void **state)
{
    struct world *world = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    while (world->count < LANES_MAX) {
        g_autofree char *tenant = g_strdup_printf("tenant-%d", g_rand_int_range(random, 0, 9));
        add_lanes(world, 1, tenant,
                  (struct counting_lane){.waiting = g_rand_int_range(random, 0, 60),
                                         .window = g_rand_int_range(random, 1, 40),
                                         .proven = g_rand_boolean(random)});
        end_requests(world, g_rand_int_range(random, 0, 20));
        assert_true(world->flights.length <= SLOTS);
    }
    end_requests(world, PLENTY);
    for (int i = 0; i < world->count; i++)
        assert_int_equal(world->lanes[i].waiting, 0);
}

#define SCENARIO(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(one_lane_takes_half_the_slots_at_most),
        SCENARIO(hanging_lanes_leave_half_to_other_tenants_and_to_proven_lanes),
        SCENARIO(tenants_take_turns_however_many_lanes_they_have),
        SCENARIO(busy_lanes_do_not_shut_out_a_new_one_of_their_tenant),
        SCENARIO(more_lanes_than_slots_all_get_a_share),
        SCENARIO(no_lane_is_forgotten_in_any_mix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
