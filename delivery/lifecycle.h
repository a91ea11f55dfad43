/* The life of a delivery, as one pure function of what happens to it. */
#pragma once

#include "core/delivery.h"
#include "subscriptions/subscription.h"

enum input_kind {
    INPUT_NONE,
    INPUT_RESPONSE, /* a request for `attempt` ended with `outcome` */
    INPUT_LEASE,    /* a consumer took it, for `delay_ms` */
    INPUT_REPORT,   /* a callback or a poll gave `outcome` for `attempt` */
    INPUT_NO_NEWS,  /* a poll for `attempt` gave nothing */
    INPUT_TIMER,    /* time has passed */
    INPUT_REPLAN,   /* the clock has gone back */
    INPUT_RELEASE,  /* it is now first in its chain or its batch */
    INPUT_ABANDON,  /* fail it, if it is ready, without another attempt */
    INPUT_CANCEL,
    INPUT_ENLIST,   /* join `batch` (0 for none), and perhaps lead it */
    INPUT_FOLLOW,   /* its batch's leader came to `outcome`, which makes `attempt` of its own */
    INPUT_DISBAND,  /* its batch is to be broken up; nothing for the lifecycle */
    INPUT_COLLAPSE, /* a later event has taken its place as the summary of a storm */
    INPUT_REPLAY,   /* start again, at `priority`, in `chain`, after `delay_ms` */
};

enum outcome { OUTCOME_NONE, OUTCOME_COMPLETED, OUTCOME_FAILED, OUTCOME_WORKING };

struct input {
    enum input_kind kind;
    int attempt;
    enum outcome outcome;
    bool no_retry;    /* a failure is final */
    bool pollable;    /* a response named a place to ask */
    bool in_flight;   /* for a timer: a request is under way */
    bool throttled;   /* `delay_ms` replaces the backoff, rather than being its floor */
    int64_t delay_ms; /* for a failure or a poll: what Retry-After asked for */
    bool split;       /* a failure is blamed on the payloads of its batch, which is halved */
    bool leads;

    int64_t batch; /* for a response too: the batch that it completed */
    enum priority priority;
    int64_t chain;
};

enum verdict {
    VERDICT_CHANGED,
    VERDICT_UNCHANGED, /* a repeat, or of no consequence */
    VERDICT_REFUSED,   /* a report that comes too late to be true */
    VERDICT_MISSING,   /* there is no such delivery; never from the lifecycle itself */
};

struct transition {
    enum verdict verdict;
    bool decisive;      /* the input's own result or error now stands for the delivery */
    bool lapsed;        /* the attempt in hand failed by missing its deadline */
    bool escalate;      /* the fallback is to get the event now */
    const char *reason; /* why, if it failed for a reason that the input does not carry */
};

/* `random` is in [0, 1). A final phase is left only through INPUT_REPLAY. */
struct transition lifecycle_apply(struct delivery *delivery, const struct input *input,
                                  const struct subscription *policy, int64_t now_ms, double random);

/* A delivery in a chain must join it before it may go; it is blocked if others are there. */
bool lifecycle_must_join(const struct delivery *delivery);
void lifecycle_join(struct delivery *delivery, bool occupied);

/* For a new delivery: holds it until a storm's end, to go as the summary of so many events. */
void lifecycle_summarize(struct delivery *delivery, int count, int64_t at_ms);

/* For a new delivery: starts the time after which the policy's fallback, if any, gets it too. */
void lifecycle_arm_fallback(struct delivery *delivery, const struct subscription *policy);

/* When retrying gives up on it, or NEVER. */
int64_t lifecycle_age_limit_ms(const struct delivery *delivery, const struct subscription *policy);

/* The wait after so many failures in a row: between half and all of its step, and at least 1. */
int64_t retry_delay_ms(const struct retry *retry, int failures, double random);
