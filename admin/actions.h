/*
 * The changes that management requests make, whichever API they come by. Each runs inside an
 * operation on the writer's thread, renders nothing, and on failure sets the answer's problem.
 */
#pragma once

#include "delivery/operation.h"
#include "delivery/tasks.h"

/* A subscription with the defaults, in the actor's tenant if it has one. Any thread. */
struct subscription *action_draft_subscription(const struct operation *operation);

/* Returns a new reference, or NULL. */
struct subscription *action_create_subscription(struct operation *operation,
                                                const json_t *document);

/* `subscription` is one that the caller has loaded. After a failure, discard it. */
bool action_change_subscription(struct operation *operation, struct subscription *subscription,
                                const json_t *document);

/* The same, for a document that `rotation_fields` describes. */
bool action_rotate(struct operation *operation, struct subscription *subscription,
                   const json_t *document);

/* Stores one that has been checked. `earlier` is the format that it had. */
bool action_save_subscription(struct operation *operation, struct subscription *subscription,
                              enum format earlier);

/* Sets the 409 of a replay to a disabled subscription, and returns false. */
bool action_refuse_disabled(struct operation *operation);

bool action_replay(struct operation *operation, const struct event *event,
                   const struct subscription *subscription);

/* Begins `task`, of which the caller gives `which` and the times. */
bool action_replay_range(struct operation *operation, const struct subscription *subscription,
                         struct task *task);

/* Publishes `event`, of which the caller gives the type and a JSON payload, as a test. */
void action_test(struct operation *operation, struct subscription *subscription,
                 struct event *event);

/* Main thread: operation_submit_if for a test, which counts against a tenant's own publish limit.
 */
void action_submit_test(struct operation *operation, struct event *const *event, bool valid);

/* The operation's kind must have the two hooks that follow, which finish the job. */
void action_erase_payload(struct operation *operation, const struct event *event);
void action_erase_after(struct operation *operation);
