/*
 * What the API's description says beyond the tables of routes and of fields: names, summaries, and
 * the documents that handlers write by hand. A chapter holds those of one topic.
 *
 * A shape names a JSON Schema. It is string, integer, boolean, time, bytes, object, any, or the
 * name of a `struct schema`. Then "[]" makes an array of it, "{}" a map to it, and "?" allows null.
 * "|" stands between alternatives. Texts are Markdown, with no more than `code`.
 */
#pragma once

#include "core/fields.h"

/* Of an object, or a header or a part of a path. A table ends with an entry that has no name. */
struct property {
    const char *name; /* with "?" at its end, it may be absent */
    const char *shape;
    const char *about;
};

#define MEMBERS(...) ((const struct property[]){__VA_ARGS__, {0}})
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* An object has the members of its `bases`, then its `fields`, then its `members`. */
struct schema {
    const char *name;
    const char *about;
    const char *bases[2];
    const struct field *fields; /* as they are shown; a body's come from its route */
    const char *always;         /* of those with no default, the ones that are never null */
    const struct property *members;
    const struct property *paging; /* if set, there is also NAMEPage, with `data` and these */
    bool open;                     /* it may have any other member */
    /* Or else it is one of these. */
    const char *shape;
    const char *const *choices;
};

struct body {
    const char *shape;
    const char *media; /* application/json, if NULL */
    const char *example;
};

enum { BODIES_MAX = 3, SUCCESSES_MAX = 2, REFUSALS_MAX = 4 };

struct success {
    int status;
    struct body bodies[BODIES_MAX];
    const char *about; /* may be NULL */
    const struct property *headers;
};

/* One route. */
struct entry {
    const char *route; /* as in "GET /v1/events/{event_id}" */
    const char *id;
    const char *summary;
    const char *about;
    /* If the route reads its body with a table, the first of these is the name for that. */
    struct body takes[BODIES_MAX];
    bool body_optional;
    const struct property *headers;
    struct success gives[SUCCESSES_MAX];
    int refusals[REFUSALS_MAX]; /* other than those that follow from the route */
};

/* clang-format off */
#define GIVES(code, what) .gives = {{code, .bodies = {{.shape = (what)}}}}
#define GIVES_EITHER(what)                                                                         \
    .gives = {{200, .bodies = {{.shape = (what)}}}, {201, .bodies = {{.shape = (what)}}}}
#define GIVES_NOTHING .gives = {{.status = 204}}
#define GIVES_TEXT(type) .gives = {{200, .bodies = {{"string", .media = (type)}}}}
#define SENDS(what, json) .takes = {{what, .example = (json)}}
#define MAY_SEND(what, json) SENDS(what, json), .body_optional = true
/* clang-format on */

struct chapter {
    const char *title;
    const char *about;
    const struct entry *entries;  /* ends with one that has no route */
    const struct schema *schemas; /* ends with one that has no name; may be NULL */
};

extern const struct chapter events_chapter, subscriptions_chapter, lifecycles_chapter,
    origins_chapter, access_chapter, monitoring_chapter, configuration_chapter, pages_chapter,
    svix_applications_chapter, svix_endpoints_chapter, svix_messages_chapter;

/* Its entries are requests that the gateway sends, and their routes are only a method. */
extern const struct chapter deliveries_chapter;

/* Of what chapters share */
extern const struct schema common_schemas[];
extern const struct property path_parts[], paging[], svix_paging[], svix_repeat_headers[];
