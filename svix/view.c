#include "svix/view.h"

#include "core/emit.h"
#include "core/event_view.h"
#include "core/metadata.h"
#include "subscriptions/channels.h"
#include "svix/translate.h"

#include <string.h>

const char *const status_names[] = {"success", "pending", "fail", "sending", "canceled"};

enum status status_of_delivery(const struct delivery *delivery)
{
    switch (delivery_state(delivery)) {
    case STATE_COMPLETED:
        return STATUS_SUCCESS;
    case STATE_FAILED:
        return STATUS_FAIL;
    case STATE_CANCELLED:
        return STATUS_CANCELED;
    default:
        return delivery->attempts > delivery->attempts_before ? STATUS_SENDING : STATUS_PENDING;
    }
}

void svix_view_status(GString *out, enum status status, bool expanded)
{
    if (status == STATUS_CANCELED && !expanded)
        status = STATUS_FAIL;
    emit_integer(out, "status", status);
    emit_text(out, "statusText", status_names[status]);
}

void svix_view_delivery(GString *out, const struct delivery *delivery, bool expanded)
{
    svix_view_status(out, status_of_delivery(delivery), expanded);
    emit_time(out, "nextAttempt", delivery_next_attempt_ms(delivery));
}

void svix_view_url(GString *out, const struct subscription *subscription)
{
    if (subscription_is_pull(subscription))
        emit_text(out, "url", "");
    else
        target_field.emit(out, "url", &subscription->target, FOR_USER);
}

void svix_view_endpoint(GString *out, const struct subscription *subscription)
{
    bool every_type = g_strv_contains((const char *const *)subscription->types, "#");
    emit_id(out, "id", ID_ENDPOINT, subscription->id);
    emit_text(out, "uid", subscription->name);
    svix_view_url(out, subscription);
    emit_text(out, "description", subscription->description ? subscription->description : "");
    emit_bool(out, "disabled", subscription->state == SUBSCRIPTION_DISABLED);
    emit_texts(out, "eventTypes", every_type ? NULL : subscription->types);
    emit_texts(out, "filterTypes", every_type ? NULL : subscription->types);
    emit_texts(out, "channels", subscription->channels);
    throttle_emit(out, subscription->rate_limit);
    metadata_field.emit(out, "metadata", &subscription->metadata, FOR_USER);
    emit_integer(out, "version", 1);
    emit_time(out, "createdAt", subscription->created_ms);
    emit_time(out, "updatedAt", subscription->updated_ms);
}

static void view_labels(GString *out, const struct event *event, const char *name)
{
    struct span labels = event_labels(event, name);
    if (labels.data)
        emit_raw(out, name, labels.data, labels.size);
    else
        emit_null(out, name);
}

void svix_view_message(GString *out, const struct event *event, bool with_content)
{
    emit_id(out, "id", ID_MESSAGE, event->id);
    emit_text(out, "eventId", event->key);
    emit_text(out, "eventType", event->type);
    emit_time(out, "timestamp", event->created_ms);
    emit_time(out, "deliverAt", event->deliver_ms);
    view_labels(out, event, "channels");
    view_labels(out, event, "tags");
    const char *stand_in = with_content ? "{\"expired\":true}" : "{}";
    if (with_content && !event->erased)
        view_payload(out, event);
    else
        emit_raw(out, "payload", stand_in, strlen(stand_in));
}

void svix_view_stored_message(GString *out, struct store *store, const struct event *event,
                              bool with_content)
{
    g_autoptr(event_t) whole = with_content ? store_get_event(store, event->id, true) : NULL;
    svix_view_message(out, whole ? whole : event, whole != NULL);
}
