#include "delivery/scheduler.h"

#include "core/crypto.h"

/* The seats of one tenant. */
struct bench {
    struct scheduler *scheduler;
    char *tenant;
    int seats;
    int unproven_slots;
    GQueue ready;
    GQueue parked;
    GList ready_link;
    GList parked_link;
};

struct scheduler {
    struct loop *loop;
    int slots;
    int free;

    GHashTable *benches;
    GQueue ready;  /* benches with a seat that wants a turn */
    GQueue parked; /* benches with a parked seat */
    struct chore round;
};

static bool has_right_to_slot(const struct seat *seat)
{
    int free = seat->bench->scheduler->free;
    return seat->slots < free && (seat->proven || seat->bench->unproven_slots < free);
}

static void add_slots(struct seat *seat, int slots)
{
    seat->slots += slots;
    seat->bench->unproven_slots += seat->proven ? 0 : slots;
    seat->bench->scheduler->free -= slots;
}

static void seat_unqueue(struct seat *seat)
{
    queue_remove(seat->parked ? &seat->bench->parked : &seat->bench->ready, &seat->link);
    seat->parked = false;
}

static void make_ready(struct seat *seat)
{
    struct bench *bench = seat->bench;
    queue_push(&bench->ready, &seat->link, seat);
    if (!bench->ready_link.data)
        queue_push(&bench->scheduler->ready, &bench->ready_link, bench);
}

/* Grants the free slots to parked seats, going round the tenants, before any other seat asks. */
static void unpark(struct scheduler *scheduler)
{

    for (guint refused = 0; scheduler->free > 0 && refused < scheduler->parked.length;) {
        struct bench *bench = queue_pop(&scheduler->parked);
        struct seat *seat = g_queue_peek_head(&bench->parked);
        if (!seat)
            continue;
        queue_push(&scheduler->parked, &bench->parked_link, bench);
        refused = has_right_to_slot(seat) ? 0 : refused + 1;
        if (refused)
            continue;
        seat_unqueue(seat);
        add_slots(seat, 1);
        seat->granted = true;
        make_ready(seat);
    }
}

static void run_round(struct chore *chore)
{
    struct scheduler *scheduler = OWNER(chore, struct scheduler, round);
    unpark(scheduler);
    for (struct bench *bench; (bench = queue_pop(&scheduler->ready));) {
        struct seat *seat = queue_pop(&bench->ready);
        if (bench->ready.head)
            queue_push(&scheduler->ready, &bench->ready_link, bench);
        if (seat && seat->take_turn(seat) && !seat->link.data)
            make_ready(seat);
    }
}

struct scheduler *scheduler_new(struct loop *loop, int slots)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){loop, slots, slots, .round.run = run_round};
    scheduler->benches = g_hash_table_new_full(hash_text, g_str_equal, g_free, g_free);
    return scheduler;
}

void scheduler_free(struct scheduler *scheduler)
{
    chore_cancel(scheduler->loop, &scheduler->round);
    g_hash_table_unref(scheduler->benches);
    g_free(scheduler);
}

bool scheduler_is_busy(const struct scheduler *scheduler)
{
    return scheduler->free < scheduler->slots;
}

void seat_join(struct seat *seat, struct scheduler *scheduler, const char *tenant)
{
    struct bench *bench = g_hash_table_lookup(scheduler->benches, tenant);
    if (!bench) {
        bench = g_new(struct bench, 1);
        *bench = (struct bench){.scheduler = scheduler, .tenant = g_strdup(tenant)};
        g_hash_table_insert(scheduler->benches, bench->tenant, bench);
    }
    bench->seats++;
    seat->bench = bench;
}

void seat_leave(struct seat *seat)
{
    struct bench *bench = seat->bench;
    seat_forgo(seat);
    seat_unqueue(seat);
    if (--bench->seats > 0)
        return;
    queue_remove(&bench->scheduler->ready, &bench->ready_link);
    queue_remove(&bench->scheduler->parked, &bench->parked_link);
    g_hash_table_remove(bench->scheduler->benches, bench->tenant);
}

void seat_wake(struct seat *seat)
{
    if (seat->link.data)
        return;
    make_ready(seat);
    chore_queue(seat->bench->scheduler->loop, &seat->bench->scheduler->round);
}

void seat_unpark(struct seat *seat)
{
    if (seat->parked)
        seat_unqueue(seat);
    seat_wake(seat);
}

bool seat_awaits_turn(const struct seat *seat)
{
    return seat->link.data && !seat->parked;
}

bool seat_may_start(struct seat *seat, bool proven)
{
    struct bench *bench = seat->bench;
    bench->unproven_slots += (seat->proven - proven) * seat->slots;
    seat->proven = proven;
    if (seat->granted || has_right_to_slot(seat))
        return true;
    /* A seat that holds slots is woken when its own requests end. */
    if (seat->slots == 0) {
        seat_unqueue(seat);
        seat->parked = true;
        queue_push(&bench->parked, &seat->link, seat);
        if (!bench->parked_link.data)
            queue_push(&bench->scheduler->parked, &bench->parked_link, bench);
    }
    return false;
}

void seat_hold(struct seat *seat, int slots)
{
    add_slots(seat, slots - seat->granted);
    seat->granted = false;
}

void seat_release(struct seat *seat, int slots)
{
    add_slots(seat, -slots);
    chore_queue(seat->bench->scheduler->loop, &seat->bench->scheduler->round);
}

void seat_forgo(struct seat *seat)
{
    if (seat->granted)
        seat_release(seat, 1);
    seat->granted = false;
}
