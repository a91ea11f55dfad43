/*
 * SQLite writes each page of its log with two system calls. This layer over the usual file
 * routines joins a commit's writes into a few. Nothing is held back past a sync.
 */
#pragma once

/* Registers the layer, if that is still to do, and returns its name. */
const char *vfs_joining_writes(void);
