/* Changes to subscriptions that the gateway makes too, and not only its operator. */
#pragma once

#include "delivery/lane.h"

/* Main thread: deletes the subscription unless a consumer still holds a lease. */
void manage_delete_idle(struct lane *lane);

/* Main thread. */
void manage_delete(struct engine *engine, int64_t subscription, answer_handler *reply,
                   void *caller);

/* Writer's thread: removes the subscription now, and leaves its backlog to a task. */
void manage_delete_in(struct journal *journal, int64_t subscription);

/* Main thread: records and logs a turn in the lane's health, with a notice unless `quiet`. */
void manage_take_news(struct lane *lane, enum news news, const char *error, bool quiet);
