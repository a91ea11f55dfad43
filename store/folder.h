/* A data folder as a whole: locking, copying and checking it. Safe on any thread. */
#pragma once

#include "store/audit.h"

#include <stdatomic.h>
#include <stdint.h>

/* Marks a folder as a node's, and names the node that last ran in it. */
#define NODE_FILE "node"

/* Refuses a node's folder, where a SQLite database would be out of date or empty. */
bool folder_holds_the_data(const char *folder, struct problem *problem);

/* Creates the folder if need be and locks it. Returns a descriptor to close, or -1. */
int folder_lock(const char *folder, struct problem *problem);

/*
 * Writes a consistent snapshot to `file`, which must not exist, while a gateway may be running.
 * The file appears only when it is whole and synced. Setting `cancelled`, if given, gives up.
 */
bool folder_backup(const char *folder, const char *file, const atomic_bool *cancelled,
                   struct problem *problem);

/* Checks the snapshot and makes it the database of `folder`, which must not have one. */
bool folder_restore(const char *file, const char *folder, struct problem *problem);

/* Verifies a data folder or a snapshot without changing it. */
bool folder_check(const char *path, struct inventory *inventory, struct problem *problem);
