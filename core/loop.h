/*
 * An event loop: descriptors, timers, and work put off until just before it sleeps. A loop and all
 * that is attached to it belong to the thread that runs it. Watches, timers and chores are
 * embedded in their owners, zeroed at first, and must be stopped before those are freed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct loop;

/* Called with the epoll events that occurred on `fd`. */
typedef void watch_handler(void *context, int fd, uint32_t events);

struct timer {
    void (*fire)(struct timer *timer);
    int64_t at_ms;
    GSequenceIter *place; /* NULL unless running */
};

struct chore {
    void (*run)(struct chore *chore);
    GList link; /* its data is NULL unless queued */
};

struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* Returns after loop_stop. */
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

/* Whether it has lately slept for less than a third of the time. */
bool loop_is_strained(const struct loop *loop);

/* Starts or changes a watch. Unwatch a descriptor before closing it. */
void loop_watch(struct loop *loop, int fd, uint32_t events, watch_handler *handler, void *context);
void loop_unwatch(struct loop *loop, int fd);

/* Start or move a timer, by the steady clock or by the wall clock. */
void timer_after(struct loop *loop, struct timer *timer, int64_t delay_ms);
void timer_at_wall(struct loop *loop, struct timer *timer, int64_t wall_ms);
void timer_stop(struct timer *timer);

/* Runs the chore once before the loop next sleeps, however often it is asked for. */
void chore_queue(struct loop *loop, struct chore *chore);
void chore_cancel(struct loop *loop, struct chore *chore);

/* Appends `item` to a queue through a link inside it, so that nothing is allocated. */
static inline void queue_push(GQueue *queue, GList *link, void *item)
{
    link->data = item;
    g_queue_push_tail_link(queue, link);
}

/* Takes the first item of such a queue, or NULL. A link's data is NULL once it is out. */
static inline void *queue_pop(GQueue *queue)
{
    GList *link = g_queue_pop_head_link(queue);
    return link ? g_steal_pointer(&link->data) : NULL;
}

static inline void queue_remove(GQueue *queue, GList *link)
{
    if (link->data)
        g_queue_unlink(queue, link);
    link->data = NULL;
}

/* Moves all of `from` to the end of `to`. */
void queue_splice(GQueue *to, GQueue *from);
