/*
 * A layer over SQLite's usual file routines, which changes three things about writing.
 *
 * SQLite writes each page of its log with two system calls; here a commit's writes are joined into
 * a few. Nothing is held back past a sync. In a large commit or checkpoint, the disk is set to work
 * on each megabyte while the next is prepared. And when SQLite moves rows between pages it leaves
 * stale copies in their unused middles, which deleting the row does not reach; here those are
 * zeroed on the way into the database.
 */
#pragma once

/* Registers the layer, if that is still to do, and returns its name. */
const char *vfs_name(void);
