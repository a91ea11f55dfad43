#pragma once

#include "store/sqlite/database.h"

/* Fails unless the store's key opens what is encrypted. With a key, encrypts what is not. */
bool resources_adopt_key(struct store *store, struct problem *problem);

/* Call before deleting rows, so that their ids are not given out again. */
void resources_keep_last_id(struct store *store);
