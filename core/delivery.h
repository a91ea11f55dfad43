/* A delivery is one event owed to one subscription. These are plain values, for any thread. */
#pragma once

#include "core/event.h"

enum {
    RESULT_MAX = 16 * 1024, /* kept of a successful response, or of a reported result */
    RESPONSE_MAX = 1024,    /* kept of the response to each attempt */
};

/* These numbers are stored. */
enum phase {
    PHASE_READY,     /* waits for its turn, or is in flight */
    PHASE_DELAYED,   /* waits for `due_ms`: scheduled, or between attempts */
    PHASE_BLOCKED,   /* waits for an earlier delivery of its chain */
    PHASE_AWAITING,  /* the subscriber has it, and owes a report by `deadline_ms` */
    PHASE_POLLING,   /* the same, and it is time to ask */
    PHASE_FOLLOWING, /* in a batch that an older delivery leads */
    PHASE_COMPLETED,
    PHASE_FAILED,
    PHASE_CANCELLED,
};

/* What users see, of deliveries and of events. */
enum state {
    STATE_ANY,
    STATE_PENDING,
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_CANCELLED,
    STATE_AWAITING,  /* deliveries only */
    STATE_SCHEDULED, /* events only */
    STATE_UNMATCHED, /* events only */
};
extern const char *const state_names[];

struct delivery {
    int64_t event;
    int64_t subscription;
    int version; /* counts its changes; at 0 it follows from the event alone */
    enum phase phase;
    enum priority priority;
    int attempts;
    int attempts_before; /* those made before the last replay */
    int throttles;       /* of the later ones, those answered with 429 */
    int polls;
    int64_t started_ms; /* its age counts from here */
    int64_t due_ms;     /* the next attempt or poll, or 0 */
    int64_t deadline_ms;
    int64_t lease_ms; /* what a report of progress renews; 0 for the subscription's timeout */
    int64_t expires_ms;
    int64_t escalate_ms; /* when it goes to the fallback too; 0 for never, or once it has */
    int64_t updated_ms;
    int collapsed;    /* for the summary of a storm, the events it stands for */
    int64_t previous; /* for a subscription to changes, the event before it with its key */
    int64_t batch;    /* the last one it was put in, or 0 */
    int64_t chain;    /* deliveries that must go in order share one; 0 for none */
    bool chained;     /* it has taken its place in that chain */
    bool unrouted;    /* a replay made it, for a subscription that the event did not match then */
};

#define REPORTED_FAILURE "the subscriber reported a failure"

/* The parts of a delivery that the lifecycle records but never reads. All are borrowed. */
struct remarks {
    struct span result; /* the result or, while awaiting, the progress */
    bool result_cut;
    const char *error;
    const char *poll_url;
    const struct attempt *sole_attempt; /* if its very first change was that this completed it */
};

struct attempt {
    int64_t subscription;
    int number;
    int64_t started_ms;
    int64_t duration_ms;
    int status;           /* 0 if there was no response */
    const char *error;    /* NULL if it went well */
    struct span response; /* borrowed */
    unsigned members;     /* of the batch that it carried, or 0 */
};

/* Whether its response may quote other events than the one that it is kept with. */
static inline bool attempt_is_shared(const struct attempt *attempt)
{
    return attempt->members > 1 && attempt->response.size;
}

/* A subscription's unfinished deliveries stand in these queues. These numbers are stored. */
enum queue {
    QUEUE_NORMAL = PRIORITY_NORMAL,
    QUEUE_HIGH = PRIORITY_HIGH,
    QUEUE_LOW = PRIORITY_LOW,
    QUEUE_POLL,
    QUEUE_TIMER, /* positions are times */
    QUEUE_CHAIN, /* positions are chains */
    QUEUE_BATCH, /* positions are batches */
    QUEUE_COUNT,
    WORK_QUEUE_COUNT = QUEUE_TIMER, /* the ones that hold requests to make */
};

/* A row of a queue. Rows sort by position, then by event. */
struct place {
    enum queue queue;
    int64_t position;
    int64_t event;
};

enum { PLACES_MAX = 4 };

struct delivery delivery_initial(const struct event *event, int64_t subscription);
bool delivery_is_final(const struct delivery *delivery);
enum state delivery_state(const struct delivery *delivery);

/* Whether it waits for the time that its event was to be delivered at. Its state is pending. */
bool delivery_is_scheduled(const struct delivery *delivery);

/* The work queue that it stands in, or QUEUE_COUNT. */
enum queue delivery_work_queue(const struct delivery *delivery);

/* When it is next to be attempted, which may be past; or 0. */
int64_t delivery_next_attempt_ms(const struct delivery *delivery);

/* When the passing of time will next change it, or 0. */
int64_t delivery_timer_ms(const struct delivery *delivery);

/* Lists the rows it has in the queues, work first, and returns how many. */
size_t delivery_places(const struct delivery *delivery, struct place places[PLACES_MAX]);

/* The state of an event, given all its deliveries. */
enum state event_state(const struct event *event, const struct delivery *deliveries, size_t count,
                       int64_t now_ms);
bool state_is_final(enum state state);
