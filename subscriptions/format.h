/* The body that a subscription is sent for an event. Safe on any thread. */
#pragma once

#include "subscriptions/subscription.h"

/* Whether it is sent the payload itself, with the event's content type. */
bool format_is_raw(const struct subscription *subscription);

/* Whether it is sent that, with the attributes of a CloudEvent as headers. */
bool format_is_binary_cloudevent(const struct subscription *subscription);

/* Of the body for an event, or for a batch. */
const char *format_content_type(const struct subscription *subscription, const struct event *event);

/* Refuses a format and a template that do not go together. */
bool format_check(const struct subscription *subscription, struct problem *problem);

/*
 * For any other subscription, appends the JSON to send. The event must have its payload.
 * `collapsed` is how many events a storm's summary stands for, or 0. On failure `out` is as it
 * was, and the problem quotes nothing of the payload.
 */
bool format_render(const struct subscription *subscription, const struct event *event,
                   int collapsed, GString *out, struct problem *problem);
