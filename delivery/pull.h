/* The turns of a lane with no URL: leasing its deliveries to waiting consumers. Main thread. */
#pragma once

#include "delivery/lane.h"

enum { PULL_MAX = 1000, ORIGIN_SIZE = 280 };

struct pull_request {
    int64_t max;
    int64_t wait_ms;
    int64_t lease_ms;         /* 0 for the subscription's completion timeout */
    char origin[ORIGIN_SIZE]; /* how the consumer reached us, or empty to use the public URL */
    answer_handler *reply;
    bool (*is_gone)(void *caller);
    void *caller;
};

/* The caller is answered later, once: with leased deliveries, with none, or with a problem. */
void pull_enqueue(struct lane *lane, const struct pull_request *request);

/* Serves at most one consumer, and says whether the lane wants another turn. */
bool pull_advance(struct lane *lane);

/* Notes that a consumer is still about. */
void pull_touch(struct lane *lane);

void pull_configure(struct lane *lane);

/* Sends every waiting consumer away with nothing. */
void pull_dismiss(struct lane *lane);
