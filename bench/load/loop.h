/* The process's one event loop: descriptors and one-shot timers. Times are g_get_monotonic_time's.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct loop;

/* Lives inside its owner, and must stay put until the descriptor is closed. */
struct watch {
    int fd;
    void (*on_ready)(void *owner, uint32_t epoll_events);
    void *owner;
};

struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* Watches for input until the descriptor is closed. */
void loop_watch(struct loop *loop, struct watch *watch);
void loop_want_output(struct loop *loop, struct watch *watch, bool wanted);
void loop_call_at(struct loop *loop, int64_t due_us, void (*on_due)(void *owner), void *owner);

/* Waits for something to happen, but not past the deadline, and handles it. */
void loop_turn(struct loop *loop, int64_t deadline_us);
