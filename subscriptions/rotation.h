/* Replacing a subscription's signing secret while the old one still signs. Any thread. */
#pragma once

#include "subscriptions/subscription.h"

/* What a request to rotate may say. */
extern const struct field rotation_fields[];

/* Applies such a request. After a failure, discard the subscription. */
bool subscription_rotate(struct subscription *subscription, const json_t *document, int64_t now_ms,
                         struct problem *problem);
