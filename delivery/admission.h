/* Whether, and when, new events are let in: tenants' limits, disk space and load. Main thread. */
#pragma once

#include "delivery/operation.h"

struct admission *admission_new(struct engine *engine);
void admission_free(struct admission *admission);

/* Whether the gateway takes events at all just now. */
bool admission_is_open(const struct admission *admission, struct problem *problem);

/*
 * Gives the actor's tenant to events that name none. Stops, with a problem in the answer, at the
 * first that is not the actor's to publish or whose type is not allowed. Returns how many come
 * before it.
 */
size_t admission_vet(struct operation *operation, struct event *const *events, size_t count);

/* Submits the operation that holds these events, now or soon, or ends it with a refusal. */
void admission_submit(struct admission *admission, struct operation *operation,
                      struct event *const *events, size_t count);

/*
 * Called for deliveries sent while the gateway's own speed keeps a lane of this tenant behind.
 * The tenant's new events are then let in a little more slowly than that.
 */
void admission_note_lag(struct admission *admission, const char *tenant, unsigned deliveries);

void admission_note_caught_up(struct admission *admission, const char *tenant);

/* Learns how many deliveries new events cause, or counts another node's events against the limits.
 */
void admission_note_journal(struct admission *admission, const struct journal *journal);
