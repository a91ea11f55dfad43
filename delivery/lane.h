/* A lane works through one subscription's deliveries, by push or by pull. Main thread. */
#pragma once

#include "delivery/backlog.h"
#include "delivery/health.h"
#include "delivery/scheduler.h"

struct lane {
    struct engine *engine;
    struct subscription *subscription;
    struct seat seat;
    struct backlog backlog;
    struct pace pace;
    struct timer wake;
    bool running;  /* on this node; if not, it only keeps track, and serves consumers */
    unsigned busy; /* tickets taken and not yet settled */
    bool removed;  /* it lives on only until those are */

    /* The store's timer queue; see timers.h */
    struct timer timer;
    int64_t timer_ms;
    bool timer_running;

    /* Push */
    struct health health;
    GQueue flights;
    atomic_bool halted;
    unsigned gatherings; /* batches being written */
    unsigned upsets;     /* counts the changes that may have outdated what those hold */
    bool lagging;        /* as admission was last told */
    bool choosing_probe;
    bool probe_newest;

    /* Pull */
    GQueue consumers;
    int64_t pulled_ms; /* by the steady clock */
    int64_t pulled_elsewhere_ms;
    struct timer idle;
};

/* NULL if there is no such subscription. */
struct lane *lane_find(const struct engine *engine, int64_t subscription);

/* Makes the subscription's lane, or gives it the new settings. */
struct lane *lane_configure(struct engine *engine, struct subscription *subscription);

/* At start: says that one of its queues has something at this place. */
void lane_recover(struct lane *lane, struct place head);

void lane_set_running(struct lane *lane, bool running);

/* Counts against its limits a delivery that another node made. The lane may be NULL. */
void lane_note_spent(struct lane *lane);

void lane_note(struct lane *lane, const struct change *change);
void lane_wake_after(struct lane *lane, int64_t delay_ms);

/* Says how much its backlog may hold, and has it act on that. */
void lane_set_room(struct lane *lane, unsigned room, unsigned floor);

/* How long the rate limit holds back its next delivery. */
int64_t lane_pace_wait_ms(const struct lane *lane);
void lane_pace_spend(struct lane *lane);

/* Takes the ticket out of the backlog; lane_release ends it once it is settled. */
void lane_take(struct ticket *ticket);
void lane_release(struct ticket *ticket);

/* Ends something else that was counted in `busy`. This may free the lane. */
void lane_let_go(struct lane *lane);

/* Takes the array. Unless they were `settled`, the deliveries go back to the backlog as they were.
 */
void lane_release_all(GPtrArray *tickets, bool settled);

/* Fails the ticket's delivery without an attempt. `reason` must be a constant. */
void lane_abandon(struct ticket *ticket, const char *reason);

/* The next ticket, after abandoning those whose ttl has passed. */
struct ticket *lane_next(struct lane *lane);

/* Has every lane that sends changes read its backlog again, as an earlier payload is gone. */
void lanes_forget_comparisons(struct engine *engine);

void lane_wind_down(struct lane *lane);
void lane_remove(struct lane *lane);
