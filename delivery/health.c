#include "delivery/health.h"

enum { FAILING_STREAK = 5, ANNOUNCE_THROTTLING_EVERY_MS = 5 * 60 * 1000 };

bool status_is_success(int status)
{
    return status >= 200 && status < 300;
}

void health_reset(struct health *health, const struct subscription *subscription)
{
    *health = (struct health){
        .window = window_initial(),
        .failing_since_ms = subscription->failing_since_ms,
        .failing = subscription->failing_since_ms != 0,
    };
}

unsigned health_concurrency(const struct health *health, const struct subscription *subscription)
{
    if (breaker_is_open(&health->breaker) || subscription->ordering == ORDERING_STRICT)
        return 1;
    return MIN(health->window.size, (unsigned)subscription->max_concurrency);
}

int64_t health_wait_ms(const struct health *health, int64_t steady_ms)
{
    int64_t until_ms = MAX(health->throttled_ms, health->breaker.probe_ms);
    return MAX(until_ms - steady_ms, 0);
}

static enum news on_throttle(struct health *health, const struct observation *seen,
                             const struct retry *retry)
{
    int64_t wait_ms = seen->retry_after_ms;
    if (health->throttled_ms <= seen->steady_ms) {
        health->throttles++;
        wait_ms = wait_ms ? wait_ms : lane_backoff_ms(retry, health->throttles, seen->random);
    }
    health->throttled_ms = MAX(health->throttled_ms, seen->steady_ms + wait_ms);

    if (health->announced_ms &&
        seen->steady_ms - health->announced_ms < ANNOUNCE_THROTTLING_EVERY_MS)
        return NEWS_NONE;
    health->announced_ms = seen->steady_ms;
    return NEWS_THROTTLED;
}

static enum news on_success(struct health *health, const struct observation *seen,
                            const struct subscription *subscription)
{
    window_on_success(&health->window, (unsigned)subscription->max_concurrency, seen->pressed);
    bool was_failing = health->failing;
    health->throttles = health->failures = 0;
    health->failing_since_ms = 0;
    health->failing = false;
    return was_failing ? NEWS_RECOVERED : NEWS_NONE;
}

static enum news on_failure(struct health *health, const struct observation *seen,
                            int64_t disable_after_ms)
{
    if (!health->failing_since_ms)
        health->failing_since_ms = seen->wall_ms;
    health->failures++;
    if (health->failing)
        return seen->wall_ms - health->failing_since_ms >= disable_after_ms ? NEWS_HOPELESS
                                                                            : NEWS_NONE;
    health->failing = health->failures >= FAILING_STREAK;
    return health->failing ? NEWS_FAILING : NEWS_NONE;
}

enum news health_observe(struct health *health, const struct observation *seen,
                         const struct subscription *subscription, int64_t disable_after_ms)
{
    /* 502 to 504 come from a proxy, and say that the subscriber behind it is not there. */
    bool absent = seen->status >= 502 && seen->status <= 504;
    health->proven = seen->status && !absent;
    if (health->proven)
        breaker_on_answer(&health->breaker);
    else
        breaker_on_silence(&health->breaker, seen->probe, &subscription->retry, seen->steady_ms,
                           seen->random);
    if (absent || seen->timed_out || seen->status == 429)
        window_on_congestion(&health->window, seen->cuts_at_start);
    /* After an outage nothing is known of what the subscriber can take. */
    if (breaker_is_open(&health->breaker))
        health->window = (struct window){1, UINT_MAX, .cuts = health->window.cuts};

    if (seen->status == 429)
        return on_throttle(health, seen, &subscription->retry);
    if (seen->poll)
        return NEWS_NONE;
    if (seen->status == 410)
        return NEWS_GONE;
    return status_is_success(seen->status) ? on_success(health, seen, subscription)
                                           : on_failure(health, seen, disable_after_ms);
}
