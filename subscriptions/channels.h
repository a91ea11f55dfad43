/*
 * Channels narrow a subscription to the events that name one of them, whatever their payloads. An
 * event's channels are an array of that name among its attributes. For any thread.
 */
#pragma once

#include "core/event.h"
#include "core/fields.h"

enum { LABEL_MAX = 128, LABELS_MAX = 32 };

/* The field type of channels or tags: a NULL-terminated array of texts, or NULL for none. */
extern const struct field_custom labels_field;

/* The event's attribute of this name, if it is an array. */
struct span event_labels(const struct event *event, const char *name);

bool event_has_label(const struct event *event, const char *name, const char *label);

/* True if `channels` is NULL. */
bool channels_admit(char *const *channels, const struct event *event);
