/* The subscription that gets what another could not deliver in time. */
#pragma once

#include "core/actor.h"
#include "subscriptions/subscription.h"

/* The field type of `fallback` and `fallback_after_ms`. Its slot is the whole subscription. */
extern const struct field_custom fallback_field;

/* On the store's thread: refuses a fallback that could not be given this subscription's events. */
bool fallback_check(struct store *store, const struct subscription *subscription,
                    const struct actor *actor, struct problem *problem);
