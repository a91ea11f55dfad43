/*
 * Answers to requests that came with an idempotency key, kept for a day but only so many of each
 * application. Svix's SDKs put a key on every POST and repeat it after a failure, and the repeat
 * must not make a second of anything. Messages do not come here: their keys are stored with their
 * events.
 */
#pragma once

#include "svix/ask.h"

/* In the handler: sets the ask's `reply_key` and `fingerprint`, if the request has a key. */
void reply_identify(struct ask *ask, const struct request *request);

/* On the writer's thread. True if the key is known, and the answer is now the first one or a 409.
 */
bool reply_recall(struct ask *ask);
void reply_remember(struct ask *ask);
