/*
 * Erasing an event together with the copies of it that other events hold: the responses to its
 * batches, and notices. On the writer's thread; the log still has to be scrubbed afterwards.
 */
#pragma once

#include "delivery/journal.h"

void erase_payload_and_echoes(struct journal *journal, const struct event *event);

/* Whether there are notices that belong to no one tenant. Asking once saves a search for each
 * event. */
bool erase_must_look_outside(struct store *store);

/* For erasing its whole tenant, which takes care of the notices within that. */
void erase_event(struct journal *journal, const struct event *event, bool look_outside);
