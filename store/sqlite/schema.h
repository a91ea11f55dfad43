/* The versions of the database's format, and the way from each to the next. */
#pragma once

#include "store/sqlite/database.h"

/* Fails, changing nothing, unless the database is empty or in a format this build knows. */
bool schema_recognize(struct store *store, const char *path, struct problem *problem);

/* Brings a recognized database to the current format, inside the caller's transaction. */
void schema_migrate(struct store *store);
