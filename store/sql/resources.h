#pragma once

#include "store/sql/sql.h"

/* Fails unless the store's key opens what is encrypted. With a key, encrypts what is not. */
bool resources_adopt_key(struct store *store, struct problem *problem);

/* Records the last id, which the events table alone may not show, so it is not given out again. */
void resources_keep_last_id(struct store *store);
