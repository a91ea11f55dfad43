/* What a lane has learned of its subscriber. Pure policy: time and chance are arguments. */
#pragma once

#include "delivery/flow.h"

/* The asking of a URL for its proof; see proof.h. */
struct proving {
    int64_t version_ms; /* the subscription's updated_ms when it began */
    bool asking;
    int tries;
    int64_t next_ms; /* steady clock */
};

struct health {
    struct proving proving;
    struct pace allowance; /* at the rate that the URL allowed then */
    struct window window;
    struct breaker breaker;
    bool proven;              /* the last request to end was answered */
    unsigned throttles;       /* 429s in a row; those from one moment count once */
    int64_t throttled_ms;     /* until when; steady clock */
    int64_t announced_ms;     /* when throttling was last announced; steady clock */
    unsigned failures;        /* in a row, of any kind */
    int64_t failing_since_ms; /* the first of those, or 0; wall clock */
    bool failing;             /* and that has been announced */
};

/* One request that ended. */
struct observation {
    int status; /* 0 if nobody answered */
    bool timed_out;
    bool poll; /* its status says nothing about deliveries */
    bool probe;
    bool pressed;
    int64_t retry_after_ms;
    unsigned cuts_at_start;
    int64_t steady_ms;
    int64_t wall_ms;
    double random;
};

/* What the operator should hear of, if anything. */
enum news { NEWS_NONE, NEWS_FAILING, NEWS_RECOVERED, NEWS_THROTTLED, NEWS_GONE, NEWS_HOPELESS };

void health_reset(struct health *health, const struct subscription *subscription);

enum news health_observe(struct health *health, const struct observation *seen,
                         const struct subscription *subscription, int64_t disable_after_ms);

/* How many requests may be in flight. */
unsigned health_concurrency(const struct health *health, const struct subscription *subscription);

/* How long nothing may be sent. */
int64_t health_wait_ms(const struct health *health, int64_t steady_ms);

bool status_is_success(int status);
