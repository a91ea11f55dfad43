/*
 * Bulk work. A task is a stored document that the writer advances a slice at a time, in the same
 * transaction as the slice's effects, so it goes on from where it was after a restart.
 */
#pragma once

#include "core/fields.h"
#include "delivery/engine.h"

enum task_kind {
    TASK_REPLAY,
    TASK_DRAIN, /* cancels a deleted subscription's backlog, and drops pins no longer needed */
    TASK_ERASE, /* deletes a tenant's events for good */
};

enum task_state { TASK_RUNNING, TASK_COMPLETED, TASK_CANCELLED };
enum replay_which { REPLAY_FAILED, REPLAY_MISSING, REPLAY_ALL };

extern const char *const replay_which_names[];

/* What it points to is borrowed, unless it came from task_load. */
struct task {
    int64_t id;
    enum task_kind kind;
    enum task_state state;
    int64_t subscription;
    char *tenant;
    enum replay_which which;
    int64_t since_ms;
    int64_t until_ms;
    int64_t cursor;     /* the last event dealt with */
    int64_t reached_ms; /* when that event was made */
    int64_t examined;
    int64_t affected;
    bool scrubbing; /* all is deleted, but the log may still hold it */
    int64_t created_ms;
    int64_t finished_ms;
};

/* On the store's thread */

/* Gives the task its id, stores it, and has it run once this commits. */
void task_begin(struct journal *journal, struct task *task);

/* Clear the task afterwards, whatever the result. */
bool task_load(struct store *store, int64_t id, struct task *task);
void task_clear(struct task *task);

void task_finish(struct journal *journal, struct task *task, enum task_state state);
void task_emit(const struct task *task, GString *out);

/* Whether some of the tenant's events are only waiting to be deleted. */
bool tasks_are_erasing(struct store *store, const char *tenant);

/* Deletes the records of some tasks that finished before this time. */
void tasks_prune(struct store *store, int64_t before_ms);

/* On the main thread */

struct tasks *tasks_new(struct engine *engine);
void tasks_free(struct tasks *tasks);
void tasks_load(struct tasks *tasks, struct store *store);
void tasks_resume(struct tasks *tasks, int64_t id);

extern const struct field task_fields[];
