/* Whether a subscription, as it stands, wants an event, and why not. For any thread. */
#pragma once

#include "subscriptions/filter/filter.h"
#include "subscriptions/subscription.h"

struct judgement {
    bool matched;
    const char *reason; /* one word, for programs */
    const char *clause; /* the place in the filter, which owns it; or NULL */
    GString *detail;    /* the caller's, which is set to a sentence */
};

/* `reading` is of the event's payload. With `any_type`, the subscription's types are ignored. */
void judgement_make(struct judgement *judgement, const struct subscription *subscription,
                    const struct event *event, bool any_type, struct reading *reading);

void judgement_set(struct judgement *judgement, bool matched, const char *reason,
                   const char *detail);

/* Writes the members, without braces. */
void judgement_emit(const struct judgement *judgement, GString *out);
