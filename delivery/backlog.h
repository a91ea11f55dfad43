/*
 * The front of a lane's work queues, held in memory. Main thread.
 *
 * Each queue has a horizon: every stored row below it is held as a ticket, and rows from it on are
 * only in the store. A lane that keeps up has no horizon and reads nothing; its tickets come with
 * the commits. One that falls behind reads slices on the writer's thread, where a read is in
 * order with the writes and cannot bring back what has just finished.
 */
#pragma once

#include "delivery/engine.h"

struct lane;

/* A delivery in memory: waiting its turn or, from backlog_take to ticket_free, busy. */
struct ticket {
    struct delivery delivery;
    struct event *event; /* with its payload */
    char *poll_url;
    struct lane *lane;
    int64_t batch;      /* if it stands for a batch on its first attempt, that batch */
    GPtrArray *company; /* and then the tickets of all its members, this one first */
    GList link;         /* in its queue, while waiting */
};

struct backlog_queue {
    GQueue waiting; /* by event */
    int64_t horizon;
    bool reading;
};

struct backlog {
    struct backlog_queue queues[WORK_QUEUE_COUNT];
    size_t bytes;
    unsigned turns;

    /* Set by the lane */
    unsigned room;  /* tickets that each queue may hold */
    unsigned floor; /* tickets that it may hold however short memory is, as they can go now */
};

/* The memory that all backlogs share. */
struct backlog_pool *backlog_pool_new(void);
void backlog_pool_free(struct backlog_pool *pool);

void backlog_init(struct backlog *backlog);

/* Brings the backlog up to date with a committed change. `event` may be NULL. */
void backlog_note(struct lane *lane, const struct delivery *delivery, struct event *event);

/* Drops the tickets that there is no longer room for, and starts reading those there is room for.
 */
void backlog_balance(struct lane *lane);

/* The ticket whose turn it is. NULL if there is none, or if that one is still to be read. */
struct ticket *backlog_next(struct lane *lane);
void backlog_take(struct ticket *ticket);

size_t backlog_count(const struct backlog *backlog);
bool backlog_is_reading(const struct backlog *backlog);

/* Whether there is work that is only in the store. */
bool backlog_is_behind(const struct backlog *backlog);

/* Calls back with the newest ticket of `oldest`'s queue, already taken, or with NULL. */
void backlog_take_newest(struct ticket *oldest, void (*taken)(struct lane *, struct ticket *));

/* The tickets' deliveries, in an array that the caller frees. */
struct delivery *tickets_deliveries(const GPtrArray *tickets);

/* Ends a busy ticket. What is left of its delivery must then be noted again. */
void ticket_free(struct ticket *ticket);
