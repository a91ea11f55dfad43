/* Erasing a tenant. Writer's thread. */
#pragma once

#include "delivery/tasks.h"

/* Deletes its configuration and tokens now, and begins the task that deletes its events. */
void erasure_begin(struct journal *journal, const char *tenant, struct task *task);
