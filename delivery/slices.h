/* What each kind of task does with one slice of the writer's time. */
#pragma once

#include "delivery/tasks.h"

/* Moves the task on, and returns the state that leaves it in. */
enum task_state slice_advance(struct journal *journal, struct task *task);
