/*
 * Shares out turns and request slots: tenants take turns, and within a tenant its lanes do. A lane
 * starts a request only while it holds fewer slots than are free, and the same goes for a tenant's
 * unanswering lanes together, so no few of them can take all. Main thread.
 */
#pragma once

#include "core/loop.h"

/* Embedded in each lane. */
struct seat {
    /* Does one step of work, and says whether another is wanted. */
    bool (*take_turn)(struct seat *seat);
    struct bench *bench; /* its tenant's */
    int slots;
    bool parked;  /* it holds no slot, and waits for one */
    bool granted; /* one of its slots is kept for it, and not in use yet */
    bool proven;
    GList link;
};

struct scheduler;

struct scheduler *scheduler_new(struct loop *loop, int slots);
void scheduler_free(struct scheduler *scheduler);

/* Whether any slot is held. */
bool scheduler_is_busy(const struct scheduler *scheduler);

void seat_join(struct seat *seat, struct scheduler *scheduler, const char *tenant);
void seat_leave(struct seat *seat);

/* Asks for a turn. A parked seat keeps its place in line, unless it is unparked. */
void seat_wake(struct seat *seat);
void seat_unpark(struct seat *seat);
bool seat_awaits_turn(const struct seat *seat);

/*
 * Whether a request may start. If not, the seat gets a turn when that may have changed. A `proven`
 * lane, one that is answering, is not held back by its tenant's other lanes.
 */
bool seat_may_start(struct seat *seat, bool proven);

void seat_hold(struct seat *seat, int slots);
void seat_release(struct seat *seat, int slots);

/* Gives back a slot that was granted, if any, when there is no use for it after all. */
void seat_forgo(struct seat *seat);
