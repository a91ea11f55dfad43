/* How an event by itself looks as JSON. For any thread. */
#pragma once

#include "core/event.h"

/* The members that say which event this is, without braces. */
void view_event_head(GString *out, const struct event *event);

/*
 * `payload`, as JSON if it is JSON, and else as a string marked by `payload_encoding`. An erased
 * one is null, and marked by `erased`.
 */
void view_payload(GString *out, const struct event *event);

/*
 * The same with no line break. Returns false if white space had to go from a JSON payload, so that
 * a reader cannot tell its bytes.
 */
bool view_payload_on_one_line(GString *out, const struct event *event);
