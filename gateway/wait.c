#include "gateway/wait.h"

#include "delivery/operation.h"
#include "delivery/view.h"
#include "delivery/watch.h"
#include "gateway/gateway.h"

#include <string.h>

enum { HANGUP_CHECK_MS = 5000 };

struct waiter {
    struct engine *engine;
    struct request *request;
    struct watcher watcher;
    struct timer timer;
    int64_t deadline_ms;
    int unsettled_status;
    size_t unfinished; /* as of the last look */
    size_t finished;   /* since that look began */
    bool looking;
};

struct look {
    struct operation operation;
    struct waiter *waiter;
    int64_t event;
    size_t unfinished;
};

static void look_foresee(struct operation *operation, struct store *store)
{
    store_foresee_history(store, ((struct look *)operation)->event);
}

static void look_run(struct operation *operation)
{
    struct look *look = (struct look *)operation;
    g_autoptr(event_t) event = operation_event(operation, look->event, false);
    if (event)
        look->unfinished =
            view_stored_event(answer_start(&operation->answer, 200), NULL, operation, event);
}

static void start_look(struct waiter *waiter);

static void keep_waiting(struct waiter *waiter)
{
    int64_t left_ms = waiter->engine->stopping ? 0 : waiter->deadline_ms - clock_steady_ms();
    if (left_ms <= 0 || waiter->finished >= waiter->unfinished)
        start_look(waiter);
    else if (!waiter->timer.place)
        timer_after(waiter->engine->loop, &waiter->timer, MIN(left_ms, HANGUP_CHECK_MS));
}

static void look_done(struct operation *operation, bool committed G_GNUC_UNUSED)
{
    struct look *look = (struct look *)operation;
    struct waiter *waiter = look->waiter;
    waiter->looking = false;
    waiter->unfinished = operation->answer.problem.status ? 0 : look->unfinished;
    if (waiter->unfinished && clock_steady_ms() < waiter->deadline_ms &&
        !waiter->engine->stopping) {
        operation->reply = NULL;
        keep_waiting(waiter);
        return;
    }
    if (waiter->unfinished)
        operation->answer.status = waiter->unsettled_status;
    timer_stop(&waiter->timer);
    watch_stop(waiter->engine, &waiter->watcher);
    g_free(waiter);
}

static void start_look(struct waiter *waiter)
{
    static const struct operation_kind kind = {sizeof(struct look), ON_READER, look_run,
                                               .done = look_done, .foresee = look_foresee};
    if (waiter->looking)
        return;
    struct look *look = operation_new(waiter->engine, &kind, request_answer, waiter->request);
    look->waiter = waiter;
    look->event = waiter->watcher.event;
    waiter->looking = true;
    waiter->finished = 0;
    operation_submit(&look->operation);
}

static void on_timer(struct timer *timer)
{
    struct waiter *waiter = OWNER(timer, struct waiter, timer);
    if (request_is_gone(waiter->request))
        waiter->deadline_ms = 0;
    keep_waiting(waiter);
}

static void on_finished(struct watcher *watcher)
{
    struct waiter *waiter = OWNER(watcher, struct waiter, watcher);
    waiter->finished++;
    keep_waiting(waiter);
}

void wait_begin(struct engine *engine, struct request *request, int64_t event, size_t unfinished,
                int64_t wait_ms)
{
    struct waiter *waiter = g_new(struct waiter, 1);
    *waiter = (struct waiter){
        engine,
        request,
        .watcher = {on_finished, .event = event},
        .timer.fire = on_timer,
        .deadline_ms = clock_steady_ms() + wait_ms,
        .unsettled_status = wait_ms ? 202 : 200,
        .unfinished = unfinished,
    };
    request_hold(request);
    watch_start(engine, &waiter->watcher);
    keep_waiting(waiter);
}

bool wait_read_preference(const struct request *request, int64_t *wait_ms, struct problem *problem)
{
    const char *header = *wait_ms ? NULL : request_header(request, "Prefer");
    g_auto(GStrv) preferences = header ? g_strsplit_set(header, ",;", -1) : NULL;
    for (char **preference = preferences; preference && *preference; preference++) {
        char *value = *preference;
        if (g_ascii_strcasecmp(g_strstrip(strsep(&value, "=")), "wait") != 0)
            continue;
        guint64 seconds = 0;
        if (!value || !g_ascii_string_to_unsigned(g_strstrip(g_strdelimit(value, "\"", ' ')), 10, 0,
                                                  INT32_MAX, &seconds, NULL))
            return problem_set(problem, 422, "Prefer", "Prefer takes whole seconds, as in wait=5.");
        *wait_ms = MIN((int64_t)seconds * SECOND_MS, WAIT_MAX_MS);
    }
    return true;
}

static const struct field wait_fields[] = {
    {"wait", FIELD_DURATION, 0, .max = WAIT_MAX_MS,
     .about = "how long to hold the answer, for the deliveries to end"},
    {0}};

static void get_event(struct request *request, void *engine)
{
    struct problem problem;
    int64_t wait_ms = 0;
    if (request_query(request, wait_fields, &wait_ms, &problem) &&
        wait_read_preference(request, &wait_ms, &problem))
        wait_begin(engine, request, request_id(request, ID_EVENT), 0, wait_ms);
    else
        request_refuse(request, &problem);
}

const struct route wait_routes[] = {
    {"GET", "/v1/events/{}", get_event, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = wait_fields)},
    {0},
};
