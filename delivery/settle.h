/*
 * Recording what became of busy tickets, many to an operation. A ticket stays busy until that has
 * committed, so its delivery cannot be sent again meanwhile. Main thread.
 */
#pragma once

#include "delivery/backlog.h"

struct settler *settler_new(struct engine *engine);
void settler_free(struct settler *settler);

/* `transfer`, which may be NULL, is what the happening borrows from. It is cleared and freed. */
void settle(struct ticket *ticket, struct happening happening, struct transfer *transfer);

/* Sends what is waiting to the writer now, since a commit is coming anyway. */
void settler_flush(struct settler *settler);

/* The store is failing, and outcomes are waiting to be tried again. */
bool settler_is_stalled(const struct settler *settler);
bool settler_is_idle(const struct settler *settler);
