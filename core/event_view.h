/* How an event by itself looks as JSON. For any thread. */
#pragma once

#include "core/event.h"

/* The members that say which event this is, without braces. */
void view_event_head(GString *out, const struct event *event);

/* `payload`, as JSON if it is JSON, and else as a string marked by `payload_encoding`. */
void view_payload(GString *out, const struct event *event);
