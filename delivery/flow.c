#include "delivery/flow.h"

#include "delivery/lifecycle.h"

enum { NS_PER_MS = 1000000 };

struct window window_initial(void)
{
    return (struct window){.size = WINDOW_START, .fast_until = UINT_MAX};
}

void window_on_success(struct window *window, unsigned limit, bool pressed)
{
    if (!pressed || window->size >= limit)
        return;
    /* Past the size that last failed, a round of requests adds about an eighth. */
    unsigned price = window->size < window->fast_until ? 1 : 8;
    window->credit = (window->credit + 1) % price;
    window->size += window->credit == 0;
}

void window_on_congestion(struct window *window, unsigned cuts_at_start)
{
    if (cuts_at_start != window->cuts)
        return;
    window->cuts++;
    window->credit = 0;
    window->fast_until = window->size = MAX(window->size / 2, 1);
}

bool breaker_is_open(const struct breaker *breaker)
{
    return breaker->streak >= BREAKER_STREAK;
}

void breaker_on_answer(struct breaker *breaker)
{
    *breaker = (struct breaker){0};
}

void breaker_on_silence(struct breaker *breaker, bool probe, const struct retry *retry,
                        int64_t now_ms, double random)
{
    /* Requests that were in flight when it opened tell nothing new. */
    if (breaker_is_open(breaker) && !probe)
        return;
    breaker->streak++;
    if (breaker_is_open(breaker))
        breaker->probe_ms = now_ms + lane_backoff_ms(retry, ++breaker->probes, random);
}

int64_t lane_backoff_ms(const struct retry *retry, unsigned setbacks, double random)
{
    struct retry backoff = {retry->initial_ms, MIN(retry->factor, 2),
                            .max_delay_ms = MIN(retry->max_delay_ms, MINUTE_MS)};
    return retry_delay_ms(&backoff, (int)MIN(setbacks, 64), random);
}

int64_t pace_wait_ms(const struct pace *pace, int64_t slack_ms, int64_t now_us)
{
    int64_t wait_ns = pace->next_ns - slack_ms * NS_PER_MS - now_us * 1000;
    return wait_ns <= 0 ? 0 : (wait_ns + NS_PER_MS - 1) / NS_PER_MS;
}

void pace_spend(struct pace *pace, struct rate rate, int64_t uses, int64_t now_us)
{
    if (rate.count)
        pace->next_ns =
            MAX(pace->next_ns, now_us * 1000) + uses * (rate.period_ms * NS_PER_MS / rate.count);
}
