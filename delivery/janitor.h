/*
 * Keeps the disk bounded: prunes finished history, and says when there is no room for more.
 * Unfinished work is never pruned. Main thread; the pruning runs in slices on the writer's.
 */
#pragma once

#include "delivery/engine.h"

struct janitor *janitor_new(struct engine *engine);
void janitor_free(struct janitor *janitor);

/* At start, on the store that will be the writer's. */
void janitor_measure(struct janitor *janitor, struct store *store);

/* Fails with a 503 that names the cause if there is no room for new events. */
bool janitor_has_room(const struct janitor *janitor, struct problem *problem);

/* Whether there is no room only for the moment, so that an event should wait and not be refused. */
bool janitor_is_making_room(const struct janitor *janitor);

/* Counts new events against the room. Submit the operation that stores them straight after. */
void janitor_note_added(struct janitor *janitor, size_t events, size_t bytes);
void janitor_note_finished(struct janitor *janitor);
