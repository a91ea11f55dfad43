/*
 * Appends JSON to a string. Unlike a document tree, this can carry a payload's own bytes.
 * `name` is one of our member names, or NULL inside an array and at the top. Commas are implied.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

void emit_open(GString *out, const char *name, char bracket);
void emit_close(GString *out, char bracket);

/* `json` must be valid JSON already. */
void emit_raw(GString *out, const char *name, const char *json, size_t size);

/* Bytes that are not UTF-8 become U+FFFD. NULL gives null. */
void emit_bytes(GString *out, const char *name, const char *bytes, size_t size);
void emit_text(GString *out, const char *name, const char *text);

/* An array, from one that ends with NULL. NULL gives null. */
void emit_texts(GString *out, const char *name, char *const *texts);

void emit_null(GString *out, const char *name);
void emit_bool(GString *out, const char *name, bool value);
void emit_integer(GString *out, const char *name, int64_t value);

/* For these, zero gives null. */
void emit_nonzero(GString *out, const char *name, int64_t value);
void emit_time(GString *out, const char *name, int64_t time_ms);
void emit_id(GString *out, const char *name, const char *prefix, int64_t id);

/* Around the items of a list: {"data": […], "next": cursor or null}. */
void emit_list_open(GString *out);
void emit_list_close(GString *out, const char *next);
