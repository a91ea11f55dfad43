/* How subscriptions, events and deliveries look to Svix's users. For any thread. */
#pragma once

#include "subscriptions/subscription.h"

/* These numbers are Svix's. */
enum status { STATUS_SUCCESS, STATUS_PENDING, STATUS_FAIL, STATUS_SENDING, STATUS_CANCELED };
extern const char *const status_names[];

enum status status_of_delivery(const struct delivery *delivery);

/* The rest write members, without the braces. */

/* Older SDKs know no cancelled status, and unless `expanded` are told of a failure instead. */
void svix_view_status(GString *out, enum status status, bool expanded);
void svix_view_delivery(GString *out, const struct delivery *delivery, bool expanded);

void svix_view_url(GString *out, const struct subscription *subscription);
void svix_view_endpoint(GString *out, const struct subscription *subscription);

/* `with_content` needs an event that has its payload; the second reads it if need be. */
void svix_view_message(GString *out, const struct event *event, bool with_content);
void svix_view_stored_message(GString *out, struct store *store, const struct event *event,
                              bool with_content);
