/*
 * What filters and templates have in common: JSON that is kept as its author wrote it, so that
 * its numbers are not rounded, and whose faults are reported with their place in it.
 */
#pragma once

#include "core/fields.h"
#include "core/json_tree.h"

struct script {
    char *source;
    struct json_tree tree; /* read only while compiling */
    struct json_node *root;
};

/* `value` is the source as a string: see json_parse_quoting. Clear the script even on failure. */
bool script_load(struct script *script, const json_t *value, const char *name, size_t bytes_max,
                 struct problem *problem);
void script_clear(struct script *script);

/* `script` may be NULL. */
void script_emit(GString *out, const char *name, const struct script *script,
                 enum audience audience);

/* The place of an item of `parent`, such as filter.$or[1]. The script owns it. */
const char *script_place(struct script *script, const char *parent_place,
                         const struct json_node *parent, size_t index);

/* Sets a 422 that reads "PLACE COMPLAINT." and returns false. */
bool script_refuse(struct problem *problem, const char *place, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
