/* What stands between {{ and }} in a template. Once made, safe on any thread. */
#pragma once

#include "core/answer.h"
#include "core/event.h"
#include "subscriptions/payload/reading.h"

struct placeholder;

/* What one rendering draws on. It belongs to one thread, which clears `reading` afterwards. */
struct scope {
    const struct event *event;
    int collapsed;
    char note[96]; /* for a dialect to say that this is a storm's summary; or empty */
    struct reading reading;
    struct json_node *facts; /* what "event." names, once it is needed */
    struct json_node *text;  /* a payload that is not JSON, as a string, once it is needed */
    struct problem *problem;
};

/*
 * Reads from `*at`, which is just past "{{", to just past "}}". The text ends with a NUL.
 * Returns NULL with a complaint, and with `*at` at the fault.
 */
struct placeholder *placeholder_parse(const char **at, const char **complaint);
void placeholder_free(struct placeholder *placeholder);

bool placeholder_tells_collapsed(const struct placeholder *placeholder);

/* Each appends the value, or fails with the scope's problem if it is missing. */
bool placeholder_write_text(const struct placeholder *placeholder, struct scope *scope,
                            GString *out);
bool placeholder_write_json(const struct placeholder *placeholder, struct scope *scope,
                            GString *out);

/* Appends a value as a sentence would have it: no quotes, and an array joined with commas. */
void value_write_text(struct json_tree *tree, struct json_node *value, GString *out);
