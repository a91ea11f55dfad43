/*
 * A JSON value whose strings hold placeholders. Data only ever fills a value or a part of a
 * string, so it cannot change the structure. Once made, a template is safe on any thread.
 */
#pragma once

#include "subscriptions/payload/script.h"
#include "subscriptions/template/placeholder.h"

/* A run of the author's own text, and the placeholder after it, if any. */
struct piece {
    struct span text;
    struct placeholder *placeholder;
};

/* One value of the template. */
struct shape {
    enum json_kind kind;
    const char *place;
    const struct shape *parent;
    struct span name;   /* of a member */
    struct span label;  /* the same as JSON, with its colon; empty in an array */
    struct span source; /* as written */
    size_t count;       /* of whichever of these it has */
    struct shape *items;
    struct piece *pieces; /* of a string: one more than it has placeholders */
};

struct template
{
    struct script script; /* its tree owns the shapes and pieces */
    GPtrArray *placeholders;
    bool tells_collapsed;
    struct shape root;
};

/* The field type of a `struct template *`. It takes JSON text: see json_parse_quoting. */
extern const struct field_custom template_field;

/* How a destination wants the parts of a body written. Each fails with the scope's problem. */
struct dialect {
    bool (*write_string)(const struct shape *string, struct scope *scope, GString *out);
    /* Optional: may add items, as emit.h does, before an array or object is closed. */
    void (*extend)(const struct shape *container, struct scope *scope, GString *out);
};

/* Appends JSON, or fails with the scope's problem. With no dialect, data is written as it is. */
bool template_render(const struct template *template, const struct dialect *dialect,
                     struct scope *scope, GString *out);

/* NULL unless `object` is an object with that member. */
const struct shape *shape_member(const struct shape *object, const char *name);
