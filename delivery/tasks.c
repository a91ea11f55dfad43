#include "delivery/tasks.h"

#include "core/emit.h"
#include "delivery/operation.h"
#include "delivery/slices.h"
#include "store/document.h"

#define AT(member) offsetof(struct task, member)

enum { RUNNING_MAX = 4, PRUNE_MAX = 256 };

const char *const replay_which_names[] = {"failed", "missing", "all", NULL};
static const char *const kind_names[] = {"replay", "drain", "erase", NULL};
static const char *const task_state_names[] = {"running", "completed", "cancelled", NULL};

const struct field task_fields[] = {
    {"id", FIELD_ID, AT(id), .prefix = ID_TASK},
    {"kind", FIELD_CHOICE, AT(kind), "replay", .choices = kind_names},
    {"state", FIELD_CHOICE, AT(state), "running", .choices = task_state_names},
    {"subscription", FIELD_ID, AT(subscription), .prefix = ID_SUBSCRIPTION},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX},
    {"which", FIELD_CHOICE, AT(which), "failed", .choices = replay_which_names},
    {"since", FIELD_TIME, AT(since_ms), .flags = 0},
    {"until", FIELD_TIME, AT(until_ms), .flags = 0},
    {"cursor", FIELD_ID, AT(cursor), .flags = FIELD_HIDDEN, .prefix = ID_EVENT},
    {"reached", FIELD_TIME, AT(reached_ms), .about = "the time of the event that it has come to"},
    {"examined", FIELD_INTEGER, AT(examined), "0", .max = INT64_C(1) << 53,
     .about = "how many events it has looked at"},
    {"affected", FIELD_INTEGER, AT(affected), "0", .max = INT64_C(1) << 53,
     .about = "how many of those it has acted on"},
    {"scrubbing", FIELD_BOOL, AT(scrubbing), .flags = FIELD_HIDDEN},
    {"created_at", FIELD_TIME, AT(created_ms), .flags = 0},
    {"finished_at", FIELD_TIME, AT(finished_ms), .flags = 0},
    {0},
};

struct tasks {
    struct engine *engine;
    GArray *waiting; /* ids, in the order of their next turns */
    int running;
    struct timer start;
};

struct slice {
    struct operation operation;
    int64_t id;
    bool scrubbed; /* the log was emptied before this slice */
    bool wants_scrub;
    bool unfinished;
};

static void task_save(struct store *store, const struct task *task)
{
    const char *tenant = task->kind == TASK_REPLAY ? task->tenant : "";
    document_save(store, (struct resource){RESOURCE_TASK, task->id, .tenant = tenant}, task_fields,
                  task);
}

void task_begin(struct journal *journal, struct task *task)
{
    task->id = store_new_id(journal->store);
    task->created_ms = journal->now_ms;
    task_save(journal->store, task);
    journal_note(journal, (struct change){CHANGE_TASK, .id = task->id});
}

bool task_load(struct store *store, int64_t id, struct task *task)
{
    *task = (struct task){0};
    return document_load(store, RESOURCE_TASK, id, task_fields, task);
}

void task_clear(struct task *task)
{
    fields_clear(task_fields, task);
}

void task_finish(struct journal *journal, struct task *task, enum task_state state)
{
    task->state = state;
    task->finished_ms = journal->now_ms;
    /* Nobody was given the id of a drain. */
    if (task->kind == TASK_DRAIN)
        store_delete_resource(journal->store, task->id);
    else
        task_save(journal->store, task);
}

void task_emit(const struct task *task, GString *out)
{
    emit_open(out, NULL, '{');
    fields_emit(task_fields, task, FOR_USER, out);
    emit_close(out, '}');
}

struct selection {
    int64_t finished_before_ms; /* 0 selects those still running */
    GArray *ids;
};

static void select_task(void *context, const struct resource *resource)
{
    struct selection *selection = context;
    struct task task = {0};
    if (document_decode(task_fields, &task, resource->document) &&
        (task.state == TASK_RUNNING ? !selection->finished_before_ms
                                    : task.finished_ms < selection->finished_before_ms))
        g_array_append_val(selection->ids, resource->id);
    task_clear(&task);
}

bool tasks_are_erasing(struct store *store, const char *tenant)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    store_visit_resources(store, RESOURCE_TASK, NULL, 0, INT_MAX, select_task,
                          &(struct selection){0, ids});
    bool erasing = false;
    for (guint i = 0; i < ids->len && !erasing; i++) {
        struct task task;
        erasing = task_load(store, g_array_index(ids, int64_t, i), &task) &&
                  task.kind == TASK_ERASE && g_strcmp0(task.tenant, tenant) == 0;
        task_clear(&task);
    }
    return erasing;
}

void tasks_prune(struct store *store, int64_t before_ms)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    store_visit_resources(store, RESOURCE_TASK, NULL, 0, PRUNE_MAX, select_task,
                          &(struct selection){MAX(before_ms, 1), ids});
    for (guint i = 0; i < ids->len; i++)
        store_delete_resource(store, g_array_index(ids, int64_t, i));
}

static void slice_run(struct operation *operation)
{
    struct slice *slice = (struct slice *)operation;
    struct journal *journal = &operation->journal;
    struct task task;
    if (task_load(journal->store, slice->id, &task) && task.state == TASK_RUNNING) {
        enum task_state state = task.scrubbing ? TASK_RUNNING : slice_advance(journal, &task);
        if (task.scrubbing && slice->scrubbed)
            state = TASK_COMPLETED;
        slice->unfinished = state == TASK_RUNNING;
        slice->wants_scrub = slice->unfinished && task.scrubbing;
        if (slice->unfinished)
            task_save(journal->store, &task);
        else
            task_finish(journal, &task, state);
    }
    task_clear(&task);
}

static void slice_after(struct operation *operation)
{
    struct slice *slice = (struct slice *)operation;
    slice->scrubbed = slice->wants_scrub && store_scrub(operation->journal.store);
}

static void slice_submit(struct tasks *tasks, int64_t id, bool scrubbed);

static void start_waiting(struct tasks *tasks)
{
    while (tasks->waiting->len && tasks->running < RUNNING_MAX && !tasks->engine->stopping) {
        slice_submit(tasks, g_array_index(tasks->waiting, int64_t, 0), false);
        g_array_remove_index(tasks->waiting, 0);
    }
}

static void slice_done(struct operation *operation, bool committed)
{
    struct slice *slice = (struct slice *)operation;
    struct tasks *tasks = operation->engine->tasks;
    tasks->running--;
    if (committed && slice->scrubbed) {
        slice_submit(tasks, slice->id, true);
        return;
    }
    if (!committed || slice->unfinished)
        g_array_append_val(tasks->waiting, slice->id);
    if (!committed || slice->wants_scrub)
        timer_after(tasks->engine->loop, &tasks->start, SECOND_MS);
    else
        start_waiting(tasks);
}

static void slice_submit(struct tasks *tasks, int64_t id, bool scrubbed)
{
    static const struct operation_kind kind = {sizeof(struct slice), ON_WRITER_BACKGROUND,
                                               slice_run, slice_after, .done = slice_done};
    struct slice *slice = operation_new(tasks->engine, &kind, NULL, NULL);
    slice->id = id;
    slice->scrubbed = scrubbed;
    tasks->running++;
    operation_submit(&slice->operation);
}

static void on_start(struct timer *timer)
{
    start_waiting(OWNER(timer, struct tasks, start));
}

void tasks_resume(struct tasks *tasks, int64_t id)
{
    g_array_append_val(tasks->waiting, id);
    start_waiting(tasks);
}

void tasks_load(struct tasks *tasks, struct store *store)
{
    store_visit_resources(store, RESOURCE_TASK, NULL, 0, INT_MAX, select_task,
                          &(struct selection){0, tasks->waiting});
    timer_after(tasks->engine->loop, &tasks->start, 0);
}

struct tasks *tasks_new(struct engine *engine)
{
    struct tasks *tasks = g_new(struct tasks, 1);
    *tasks =
        (struct tasks){engine, g_array_new(FALSE, FALSE, sizeof(int64_t)), .start.fire = on_start};
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    timer_stop(&tasks->start);
    g_array_unref(tasks->waiting);
    g_free(tasks);
}
