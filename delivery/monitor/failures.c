#include "delivery/monitor/failures.h"

#include "core/log.h"

#include <string.h>

/* The second limit leaves room for the others beside one subscription that fails all the time. */
enum { PERIOD_MS = 10 * 1000, LINES_MAX = 200, LINES_MAX_EACH = 50 };

struct failure {
    int number, status;
    int64_t duration_ms;
    char error[];
};

struct failure_log {
    struct loop *loop;
    struct timer period;
    int64_t written[LINES_MAX]; /* the subscription of each line in this period */
    int lines;
    int64_t left_out;
};

void failure_note(struct journal *journal, const struct delivery *delivery,
                  const struct attempt *attempt)
{
    size_t size = strlen(attempt->error) + 1;
    struct failure *failure = g_malloc(sizeof *failure + size);
    failure->number = attempt->number;
    failure->status = attempt->status;
    failure->duration_ms = attempt->duration_ms;
    memcpy(failure->error, attempt->error, size);
    journal_note(journal,
                 (struct change){CHANGE_FAILURE, *delivery, .failure = failure,
                                 .event = store_get_event(journal->store, delivery->event, false)});
}

static void end_period(struct timer *timer)
{
    struct failure_log *log = OWNER(timer, struct failure_log, period);
    if (log->left_out)
        log_fields("warning", "More attempts failed than are logged.",
                   (struct log_field[]){{"left_out", .number = log->left_out}, {0}});
    log->lines = 0;
    log->left_out = 0;
}

struct failure_log *failure_log_new(struct loop *loop)
{
    struct failure_log *log = g_new(struct failure_log, 1);
    *log = (struct failure_log){loop, .period.fire = end_period};
    return log;
}

void failure_log_free(struct failure_log *log)
{
    timer_stop(&log->period);
    end_period(&log->period);
    g_free(log);
}

static bool take_line(struct failure_log *log, int64_t subscription)
{
    if (log->lines == 0)
        timer_after(log->loop, &log->period, PERIOD_MS);
    int own = 0;
    for (int i = 0; i < log->lines; i++)
        own += log->written[i] == subscription;
    if (log->lines == LINES_MAX || own == LINES_MAX_EACH) {
        log->left_out++;
        return false;
    }
    log->written[log->lines++] = subscription;
    return true;
}

void failure_log_write(struct failure_log *log, const struct change *change)
{
    const struct delivery *delivery = &change->delivery;
    const struct failure *failure = change->failure;
    if (!change->event || !take_line(log, delivery->subscription))
        return;
    char event[ID_TEXT_SIZE], subscription[ID_TEXT_SIZE], next[TIME_TEXT_SIZE];
    bool waits = delivery->phase == PHASE_DELAYED;
    const struct log_field fields[] = {
        {"event", .text = id_format(ID_EVENT, delivery->event, event)},
        {"type", .text = change->event->type},
        {"tenant", .text = change->event->tenant},
        {"subscription", .text = id_format(ID_SUBSCRIPTION, delivery->subscription, subscription)},
        {"attempt", .number = failure->number},
        {"status", .number = failure->status},
        {"duration_ms", .number = failure->duration_ms},
        {"error", .text = failure->error},
        {"state", .text = state_names[delivery_state(delivery)]},
        {waits ? "next_attempt_at" : NULL, .text = time_format(delivery->due_ms, next)},
        {0},
    };
    log_fields("warning", "An attempt failed.", fields);
}
