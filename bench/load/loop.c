#include "loop.h"

#include "fatal.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 256 };

struct timer {
    int64_t due_us;
    void (*on_due)(void *owner);
    void *owner;
};

struct loop {
    int epoll_fd;
    /* epoll's own timeout is in milliseconds, which would show in the latencies. */
    struct watch alarm;
    int64_t alarm_us;
    GQueue timers; /* latest first, as a new timer is usually the latest */
};

static void alarm_rang(void *owner, uint32_t epoll_events G_GNUC_UNUSED)
{
    struct loop *loop = owner;

    /* The next turn sets the alarm again, which also clears its readiness. */
    loop->alarm_us = INT64_MAX;
}

/* An alarm that rings early is harmless, so a receding deadline costs no system call. */
static void ring_by(struct loop *loop, int64_t due_us)
{
    struct itimerspec when = {
        .it_value = {due_us / G_USEC_PER_SEC, due_us % G_USEC_PER_SEC * 1000},
    };

    if (due_us >= loop->alarm_us)
        return;
    must(timerfd_settime(loop->alarm.fd, TFD_TIMER_ABSTIME, &when, NULL), "set a timer");
    loop->alarm_us = due_us;
}

struct loop *loop_new(void)
{
    struct loop *loop = g_new0(struct loop, 1);
    int alarm_fd = must(timerfd_create(CLOCK_MONOTONIC, 0), "create a timer");

    loop->epoll_fd = must(epoll_create1(0), "create an epoll instance");
    loop->alarm = (struct watch){alarm_fd, alarm_rang, loop};
    loop->alarm_us = INT64_MAX;
    loop_watch(loop, &loop->alarm);
    return loop;
}

void loop_free(struct loop *loop)
{
    g_queue_clear_full(&loop->timers, g_free);
    close(loop->alarm.fd);
    close(loop->epoll_fd);
    g_free(loop);
}

static void control(struct loop *loop, int operation, struct watch *watch, bool output)
{
    struct epoll_event event = {.events = EPOLLIN | (output ? EPOLLOUT : 0), .data.ptr = watch};

    must(epoll_ctl(loop->epoll_fd, operation, watch->fd, &event), "watch a descriptor");
}

void loop_watch(struct loop *loop, struct watch *watch)
{
    control(loop, EPOLL_CTL_ADD, watch, false);
}

void loop_want_output(struct loop *loop, struct watch *watch, bool wanted)
{
    control(loop, EPOLL_CTL_MOD, watch, wanted);
}

static int latest_first(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    int64_t left_us = ((const struct timer *)left)->due_us;
    int64_t right_us = ((const struct timer *)right)->due_us;

    return (left_us < right_us) - (left_us > right_us);
}

void loop_call_at(struct loop *loop, int64_t due_us, void (*on_due)(void *owner), void *owner)
{
    struct timer *timer = g_new(struct timer, 1);

    *timer = (struct timer){due_us, on_due, owner};
    g_queue_insert_sorted(&loop->timers, timer, latest_first, NULL);
}

static int64_t next_timer_us(struct loop *loop)
{
    const struct timer *timer = g_queue_peek_tail(&loop->timers);

    return timer ? timer->due_us : INT64_MAX;
}

void loop_turn(struct loop *loop, int64_t deadline_us)
{
    struct epoll_event events[EVENTS_PER_TURN];

    ring_by(loop, MIN(deadline_us, next_timer_us(loop)));
    int count = epoll_wait(loop->epoll_fd, events, EVENTS_PER_TURN, -1);
    if (count < 0 && errno != EINTR)
        must(count, "wait for events");

    for (int i = 0; i < count; i++) {
        struct watch *watch = events[i].data.ptr;
        watch->on_ready(watch->owner, events[i].events);
    }
    while (next_timer_us(loop) <= g_get_monotonic_time()) {
        struct timer *timer = g_queue_pop_tail(&loop->timers);
        timer->on_due(timer->owner);
        g_free(timer);
    }
}
