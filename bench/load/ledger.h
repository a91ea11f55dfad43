/* The account of a run: what was published, what arrived and when. It keeps a bit per delivery. */
#pragma once

#include "histogram.h"
#include "options.h"
#include "payloads.h"

struct ledger {
    const struct options *options;
    int64_t started_us;
    int64_t progressed_us; /* the latest acceptance, delivery or completion */

    int64_t published;
    int64_t accepted;
    int64_t answered_200;
    int64_t fastest_answer_us;
    int64_t refused; /* 503 with Retry-After */
    int64_t dropped; /* connection closed without an answer */

    int64_t connections; /* made to the subscriber */
    int64_t delivered;
    int64_t duplicates;
    int64_t corrupt;
    int64_t bad_signatures;

    GArray *arrived; /* of bytes: bit (event * fanout + subscriber) */
    GArray *interval_deliveries;
    struct histogram latency_us;
};

struct ledger *ledger_new(const struct options *options);
void ledger_free(struct ledger *ledger);

/* Starts the clock. */
void ledger_start(struct ledger *ledger);

/* When an event is due at the fixed rate. Without one, all are due from the start. */
int64_t ledger_due_us(const struct ledger *ledger, int64_t event);

void ledger_note_progress(struct ledger *ledger);
void ledger_note_acceptance(struct ledger *ledger, int status, int64_t events, int64_t sent_us);
/* `event` is only read for an intact payload. */
void ledger_note_arrival(struct ledger *ledger, enum payload_verdict verdict, int64_t event,
                         int64_t subscriber);

/* Deliveries yet to arrive, for all that has been published. */
int64_t ledger_owed(const struct ledger *ledger);
bool ledger_is_settled(const struct ledger *ledger);
