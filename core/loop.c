#include "core/loop.h"

#include "core/clock.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 256, GAUGE_US = 50 * 1000 };

struct watch {
    watch_handler *handler;
    void *context;
    uint32_t events;
};

struct loop {
    int epoll;
    bool stopped;
    bool strained;
    int64_t gauged_us, idle_us; /* when strain was last gauged, and the sleep since */
    GArray *watches;            /* by descriptor */
    GSequence *steady_timers;
    GSequence *wall_timers;
    GQueue chores;
};

struct loop *loop_new(void)
{
    struct loop *loop = g_new0(struct loop, 1);
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll < 0)
        g_error("epoll_create1: %s", g_strerror(errno));
    loop->watches = g_array_new(FALSE, TRUE, sizeof(struct watch));
    loop->steady_timers = g_sequence_new(NULL);
    loop->wall_timers = g_sequence_new(NULL);
    return loop;
}

void loop_free(struct loop *loop)
{
    close(loop->epoll);
    g_array_unref(loop->watches);
    g_sequence_free(loop->steady_timers);
    g_sequence_free(loop->wall_timers);
    g_free(loop);
}

static struct watch *watch_of(struct loop *loop, int fd)
{
    if ((guint)fd >= loop->watches->len)
        g_array_set_size(loop->watches, (guint)fd + 1);
    return &g_array_index(loop->watches, struct watch, fd);
}

void loop_watch(struct loop *loop, int fd, uint32_t events, watch_handler *handler, void *context)
{
    struct watch *watch = watch_of(loop, fd);
    struct epoll_event wanted = {.events = events, .data.fd = fd};
    if (!watch->handler || watch->events != events)
        epoll_ctl(loop->epoll, watch->handler ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, &wanted);
    *watch = (struct watch){handler, context, events};
}

void loop_unwatch(struct loop *loop, int fd)
{
    struct watch *watch = watch_of(loop, fd);
    if (watch->handler)
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, fd, NULL);
    *watch = (struct watch){0};
}

static gint timer_compare(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    int64_t first = ((const struct timer *)a)->at_ms;
    int64_t second = ((const struct timer *)b)->at_ms;
    return (first > second) - (first < second);
}

static void timer_start(GSequence *timers, struct timer *timer, int64_t at_ms)
{
    if (timer->place && timer->at_ms == at_ms)
        return;
    timer_stop(timer);
    timer->at_ms = at_ms;
    timer->place = g_sequence_insert_sorted(timers, timer, timer_compare, NULL);
}

void timer_after(struct loop *loop, struct timer *timer, int64_t delay_ms)
{
    timer_start(loop->steady_timers, timer, clock_steady_ms() + delay_ms);
}

void timer_at_wall(struct loop *loop, struct timer *timer, int64_t wall_ms)
{
    timer_start(loop->wall_timers, timer, wall_ms);
}

void timer_stop(struct timer *timer)
{
    if (timer->place)
        g_sequence_remove(g_steal_pointer(&timer->place));
}

static struct timer *timer_first(GSequence *timers)
{
    return g_sequence_is_empty(timers) ? NULL : g_sequence_get(g_sequence_get_begin_iter(timers));
}

static void timers_fire(GSequence *timers, int64_t now_ms)
{
    /* Bounded, so that a timer which keeps restarting itself cannot shut out the descriptors. */
    for (int left = g_sequence_get_length(timers); left > 0; left--) {
        struct timer *timer = timer_first(timers);
        if (!timer || timer->at_ms > now_ms)
            return;
        timer_stop(timer);
        timer->fire(timer);
    }
}

static int64_t timers_wait_ms(GSequence *timers, int64_t now_ms)
{
    /* Never over a second, so that a step of the wall clock is noticed. */
    const struct timer *first = timer_first(timers);
    return first ? CLAMP(first->at_ms - now_ms, 0, SECOND_MS) : SECOND_MS;
}

void chore_queue(struct loop *loop, struct chore *chore)
{
    if (!chore->link.data)
        queue_push(&loop->chores, &chore->link, chore);
}

void chore_cancel(struct loop *loop, struct chore *chore)
{
    queue_remove(&loop->chores, &chore->link);
}

void queue_splice(GQueue *to, GQueue *from)
{
    if (!from->head)
        return;
    from->head->prev = to->tail;
    *(to->tail ? &to->tail->next : &to->head) = from->head;
    to->tail = from->tail;
    to->length += from->length;
    g_queue_init(from);
}

static void gauge_strain(struct loop *loop, int64_t asleep_us, int64_t awake_us)
{
    int64_t span_us = awake_us - loop->gauged_us;
    loop->idle_us += awake_us - asleep_us;
    if (span_us < GAUGE_US)
        return;
    loop->strained = loop->idle_us < span_us / 3;
    loop->gauged_us = awake_us;
    loop->idle_us = 0;
}

static void loop_turn(struct loop *loop)
{
    int64_t asleep_us = clock_steady_us();
    int64_t steady_wait_ms = timers_wait_ms(loop->steady_timers, asleep_us / 1000);
    int64_t wall_wait_ms = timers_wait_ms(loop->wall_timers, clock_wall_ms());

    struct epoll_event events[EVENTS_PER_TURN];
    int count =
        epoll_wait(loop->epoll, events, EVENTS_PER_TURN, (int)MIN(steady_wait_ms, wall_wait_ms));
    gauge_strain(loop, asleep_us, clock_steady_us());

    for (int i = 0; i < count; i++) {
        struct watch watch = *watch_of(loop, events[i].data.fd);
        if (watch.handler)
            watch.handler(watch.context, events[i].data.fd, events[i].events);
    }
    timers_fire(loop->steady_timers, clock_steady_ms());
    timers_fire(loop->wall_timers, clock_wall_ms());
}

void loop_run(struct loop *loop)
{
    for (loop->stopped = false;; loop_turn(loop)) {
        for (struct chore *chore; (chore = queue_pop(&loop->chores));)
            chore->run(chore);
        if (loop->stopped)
            return;
    }
}

void loop_stop(struct loop *loop)
{
    loop->stopped = true;
}

bool loop_is_strained(const struct loop *loop)
{
    return loop->strained;
}
