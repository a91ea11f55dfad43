/* What a subscriber's words mean for a delivery. For any thread. */
#pragma once

#include "delivery/journal.h"
#include "delivery/transport/transport.h"

/* The happening borrows from the transfer, whose `error` and `location` this may rewrite. */
struct happening response_interpret(struct transfer *transfer);

/* A report on an attempt. The happening borrows `result`. */
struct happening response_report(int attempt, enum outcome outcome, bool retry, struct span result);
