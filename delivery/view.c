#include "delivery/view.h"

#include "core/emit.h"
#include "core/json.h"
#include "subscriptions/batch.h"

#include <string.h>

/* Results past this, in one event, are left out and marked as cut. */
enum { RESULT_BYTES_PER_EVENT = 1024 * 1024 };

struct viewer {
    GString *out;
    const char *name;
    GArray *deliveries;          /* those that make up the event's state */
    const struct event *subject; /* if set, each delivery says its type and time */
    size_t result_bytes;
    bool discreet;                     /* leaves out the responses that were not meant as results */
    const struct operation *operation; /* if set, leaves out what its actor cannot see */
    struct registry
        *registry; /* if set, does not list the deliveries to subscriptions of every tenant */
};

static void view_result(struct viewer *viewer, const char *name, const struct remarks *remarks)
{
    struct span result = remarks->result;
    viewer->result_bytes += result.size;
    bool omitted = result.size && viewer->result_bytes > RESULT_BYTES_PER_EVENT;
    if (result.size == 0 || omitted)
        emit_null(viewer->out, name);
    else if (!remarks->result_cut && json_is_valid(span_trim(result)))
        emit_raw(viewer->out, name, span_trim(result).data, span_trim(result).size);
    else
        emit_bytes(viewer->out, name, result.data, result.size);
    if (remarks->result_cut || omitted)
        emit_bool(viewer->out, "result_truncated", true);
}

static void write_delivery(void *context, const struct delivery *delivery,
                           const struct remarks *remarks)
{
    struct viewer *viewer = context;
    GString *out = viewer->out;
    enum state state = delivery_state(delivery);
    char event[ID_TEXT_SIZE], subscription[ID_TEXT_SIZE], id[2 * ID_TEXT_SIZE];
    g_stpcpy(g_stpcpy(id, id_format("dlv_", delivery->event, event)),
             id_format("_", delivery->subscription, subscription));

    emit_open(out, viewer->name, '{');
    emit_text(out, "id", id);
    emit_id(out, "event", ID_EVENT, delivery->event);
    if (viewer->subject) {
        emit_text(out, "type", viewer->subject->type);
        emit_time(out, "created_at", viewer->subject->created_ms);
    }
    emit_id(out, "subscription", ID_SUBSCRIPTION, delivery->subscription);
    emit_text(out, "state", state_names[state]);
    emit_integer(out, "attempts", delivery->attempts);
    if (delivery->batch)
        emit_id(out, "batch", ID_BATCH, delivery->batch);
    emit_time(out, "next_attempt_at", delivery_next_attempt_ms(delivery));
    emit_text(out, "error", remarks->error && *remarks->error ? remarks->error : NULL);
    if (state == STATE_AWAITING) {
        emit_null(out, "result");
        emit_time(out, "deadline", delivery->deadline_ms);
    }
    /* An error page may quote the URL's path or the payload, and a batch's answer any member. */
    bool meant = (state == STATE_COMPLETED && !delivery->batch) ||
                 g_strcmp0(remarks->error, REPORTED_FAILURE) == 0;
    view_result(viewer, state == STATE_AWAITING ? "progress" : "result",
                !viewer->discreet || meant ? remarks : &(struct remarks){0});
    emit_close(out, '}');
}

static void add_delivery(void *context, const struct delivery *delivery,
                         const struct remarks *remarks)
{
    struct viewer *viewer = context;
    if (viewer->operation &&
        !operation_sees_subscription(viewer->operation, delivery->subscription))
        return;
    g_array_append_vals(viewer->deliveries, delivery, 1);
    if (!viewer->registry || !registry_spans_tenants(viewer->registry, delivery->subscription))
        write_delivery(viewer, delivery, remarks);
}

static struct viewer begin_event(GString *out, const char *name, const struct event *event)
{
    emit_open(out, name, '{');
    view_event_head(out, event);
    if (event->priority != PRIORITY_NORMAL)
        emit_text(out, "priority", priority_names[event->priority]);
    if (event->deliver_ms)
        emit_time(out, "deliver_at", event->deliver_ms);
    if (event->expires_ms)
        emit_time(out, "expires_at", event->expires_ms);
    if (event->erased)
        emit_bool(out, "erased", true);
    emit_open(out, "deliveries", '[');
    return (struct viewer){out, .deliveries = g_array_new(FALSE, FALSE, sizeof(struct delivery))};
}

static size_t end_event(struct viewer *viewer, const struct event *event, int64_t now_ms)
{
    g_autoptr(GArray) array = viewer->deliveries;
    const struct delivery *deliveries = (const struct delivery *)array->data;
    emit_close(viewer->out, ']');
    emit_text(viewer->out, "state",
              state_names[event_state(event, deliveries, array->len, now_ms)]);
    emit_close(viewer->out, '}');

    size_t unfinished = 0;
    for (guint i = 0; i < array->len; i++)
        unfinished += !delivery_is_final(&deliveries[i]);
    return unfinished;
}

void view_new_event(GString *out, const struct event *event, const struct operation *operation)
{
    const struct journal *journal = &operation->journal;
    struct viewer viewer = begin_event(out, NULL, event);
    viewer.operation = operation;
    for (guint i = 0; journal->changes && i < journal->changes->len; i++) {
        const struct change *change = &g_array_index(journal->changes, struct change, i);
        if (change->kind == CHANGE_DELIVERY && change->delivery.event == event->id)
            add_delivery(&viewer, &change->delivery, &(struct remarks){0});
    }
    end_event(&viewer, event, journal->now_ms);
}

static size_t write_stored_event(struct viewer viewer, struct store *store,
                                 const struct event *event)
{
    store_visit_deliveries(store, event, 0, add_delivery, &viewer);
    return end_event(&viewer, event, clock_wall_ms());
}

size_t view_stored_event(GString *out, const char *name, const struct operation *operation,
                         const struct event *event)
{
    struct viewer viewer = begin_event(out, name, event);
    viewer.operation = operation;
    return write_stored_event(viewer, operation->journal.store, event);
}

void view_delivery(GString *out, const char *name, struct store *store, const struct event *event,
                   int64_t subscription)
{
    store_visit_deliveries(store, event, subscription, write_delivery,
                           &(struct viewer){.out = out, .name = name, .subject = event});
}

void view_for_notice(GString *out, const struct journal *journal, const struct event *event,
                     int64_t subscription)
{
    if (!subscription) {
        struct viewer viewer = begin_event(out, "event", event);
        viewer.discreet = true;
        viewer.registry = journal->registry;
        write_stored_event(viewer, journal->store, event);
        return;
    }
    emit_open(out, "event", '{');
    view_event_head(out, event);
    emit_close(out, '}');
    store_visit_deliveries(journal->store, event, subscription, write_delivery,
                           &(struct viewer){out, "delivery", .discreet = true});
}

void view_attempt(GString *out, const struct attempt *attempt)
{
    emit_open(out, NULL, '{');
    emit_id(out, "subscription", ID_SUBSCRIPTION, attempt->subscription);
    emit_integer(out, "number", attempt->number);
    emit_time(out, "started_at", attempt->started_ms);
    emit_integer(out, "duration_ms", attempt->duration_ms);
    emit_nonzero(out, "status", attempt->status);
    emit_text(out, "error", attempt->error);
    emit_bytes(out, "response", attempt->response.data, attempt->response.size);
    emit_close(out, '}');
}
