/* How hard a lane may press its subscriber. Pure policy: time and chance are arguments. */
#pragma once

#include "subscriptions/subscription.h"

enum { WINDOW_START = 4, BREAKER_STREAK = 5 };

/* How many requests may be in flight. It doubles each round until its first cut, then creeps. */
struct window {
    unsigned size;
    unsigned fast_until; /* below this size each success adds a slot */
    unsigned credit;
    unsigned cuts; /* a request remembers this, so that one bad moment makes one cut */
};

struct window window_initial(void);

/* `pressed` says that work was waiting for a slot; otherwise more slots would prove nothing. */
void window_on_success(struct window *window, unsigned limit, bool pressed);
void window_on_congestion(struct window *window, unsigned cuts_at_start);

/* Tells a dead subscriber from a failing payload. While open, only single probes go. */
struct breaker {
    unsigned streak; /* attempts in a row that reached nobody */
    unsigned probes;
    int64_t probe_ms; /* when the next may go */
};

bool breaker_is_open(const struct breaker *breaker);
void breaker_on_answer(struct breaker *breaker);
void breaker_on_silence(struct breaker *breaker, bool probe, const struct retry *retry,
                        int64_t now_ms, double random);

/* The jittered wait of a whole lane after so many setbacks in a row: a minute at most. */
int64_t lane_backoff_ms(const struct retry *retry, unsigned setbacks, double random);

/* Spaces uses evenly at a rate. */
struct pace {
    int64_t next_ns;
};

/* How long until the next use, which may come `slack_ms` early. */
int64_t pace_wait_ms(const struct pace *pace, int64_t slack_ms, int64_t now_us);
void pace_spend(struct pace *pace, struct rate rate, int64_t uses, int64_t now_us);
