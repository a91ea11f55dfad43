/*
 * Notices: events that the gateway publishes about its own work, in the same transaction as what
 * they report. Each is written only if a subscription wants it, and none is about another notice.
 */
#pragma once

#include "delivery/journal.h"
#include "store/search.h"

void notice_delivery_failed(struct journal *journal, const struct delivery *delivery);

/* Does nothing unless the event has now completed or failed. */
void notice_event_finished(struct journal *journal, int64_t event);

/* `what` is "failing", "recovered", "throttled" or "disabled". `reason` may be NULL. */
void notice_subscription(struct journal *journal, const struct subscription *subscription,
                         const char *what, const char *reason);

void notices_visit_about(struct store *store, int64_t event, event_visitor *visit, void *context);

/* It must have been read with its payload. */
bool notice_shows_a_result(const struct event *notice);
