/*
 * The rows of the queues.
 *
 * Most deliveries finish within moments, and writing a row only to delete it would double the work.
 * So the rows of a delivery that has not changed yet are left unwritten while its event is among
 * the newest few thousand, or a few tens of thousands in a rush. Nothing is at risk: the event's
 * routes say that it is owed. The rows are written when the event ages past that, when publishing
 * pauses, or when the writer next reads a queue.
 */
#pragma once

#include "store/sql/sql.h"

/* Whether this delivery's places have rows yet. */
bool queues_have(struct store *store, const struct delivery *delivery);

/* Visits each delivery that is owed but has no rows yet, oldest first. */
void queues_visit_unwritten(struct store *store, delivery_visitor *visit, void *context);

/* The rest are the writer's. */

void queues_note_event(struct store *store, const struct event *event);
void queues_add(struct store *store, const struct delivery *delivery);

/* For one that has rows. False if they are not of this version. */
bool queues_remove(struct store *store, const struct delivery *delivery);

/* Writes the rows for the events up to `last`. */
void queues_write(struct store *store, int64_t last);

/* Before a commit: writes the rows of the events that have aged. */
void queues_tend(struct store *store);
