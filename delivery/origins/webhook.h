/*
 * A webhook that another service has sent, and recipes for making text out of its parts.
 * A webhook belongs to one thread, and borrows its headers and body.
 *
 * A recipe is text with placeholders: "{{header.X-Event}}.{{payload.action}} | {{header.X-Event}}".
 * Of the alternatives between bars, the first is used whose placeholders all have values.
 */
#pragma once

#include "core/span.h"

#include <stdbool.h>

/* Set the first three members, and zero the rest. */
struct webhook {
    const char *(*header)(const void *request, const char *name); /* NULL if there is none */
    const void *request;
    struct span body;

    char *timestamp; /* as sent, once verifying has found it */
    bool examined;   /* the next two are set when a payload's field is first wanted */
    struct span json;
    char *form_payload;
};

void webhook_clear(struct webhook *webhook);

/* NULL if the header is absent or empty. */
const char *webhook_header(const struct webhook *webhook, const char *name);

/*
 * The string, number or boolean at a dotted path of the JSON, which is the body or else its form
 * field "payload". With neither, `path` names a field of the form. NULL if absent or empty.
 * The caller frees it.
 */
char *webhook_field(struct webhook *webhook, const char *path);

/* NULL if `recipe` is, or if no alternative has all its values. The caller frees it. */
GString *webhook_follow(struct webhook *webhook, const char *recipe);

/* These return what is wrong with a recipe, or NULL. The first is for an id, a type or a key. */
const char *recipe_check(const char *recipe);

/* For the bytes that a signature covers, with {{body}} and {{timestamp}} but no payload fields. */
const char *signed_recipe_check(const char *recipe);
