/*
 * An event's attributes: a JSON object beside its payload, with the context of a CloudEvent and
 * the W3C trace that the event belongs to. Safe on any thread.
 */
#pragma once

#include "core/event.h"
#include "core/fields.h"

#define TRACE_PARENT "traceparent"
#define TRACE_STATE "tracestate"

/* The field type of a json_t *, which is NULL for none. */
extern const struct field_custom attributes_field;

/* Refuses an object that is too large, or that misuses a name that CloudEvents defines. */
bool attributes_check(const json_t *attributes, struct problem *problem);

/* Whether a CloudEvent could have this attribute. Any other stays out of CloudEvents. */
bool attribute_name_is_standard(const char *name);

/* The attribute if it is a string, to be freed; else NULL. */
char *attribute_text(const struct event *event, const char *name);

/* Either may be given NULL. What fails these is not refused, but starts no trace. */
bool trace_parent_is_valid(const char *text);
bool trace_state_is_valid(const char *text);

/* Whether a content type is JSON's, such as application/json or application/ld+json. */
bool media_type_is_json(const char *content_type);

/* In lower case and without parameters. The caller frees it. */
char *media_type_of(const char *content_type);
