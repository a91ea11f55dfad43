/* Any event as a CloudEvent 1.0, whether or not it came as one. Safe on any thread. */
#pragma once

#include "core/answer.h"
#include "core/event.h"

#define CLOUDEVENT_TYPE "application/cloudevents+json; charset=utf-8"
#define CLOUDEVENT_BATCH_TYPE "application/cloudevents-batch+json; charset=utf-8"

enum cloudevents_mode { CLOUDEVENTS_STRUCTURED, CLOUDEVENTS_BINARY };

/* Appends the event in the JSON format. It must have its payload. */
void cloudevent_write(const struct event *event, int collapsed, GString *out);

/* Appends the "ce-" header lines of the binary mode, each ended by a NUL, but none in `custom`. */
void cloudevent_write_headers(const struct event *event, int collapsed, char *const *custom,
                              GString *out);
