/*
 * One table describes the fields of a document, a query string or the command line. Parsing,
 * validation, defaults and rendering all work from it, on a struct that holds the values.
 * Safe on any thread.
 */
#pragma once

#include "core/answer.h"

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

/* Shown in place of a secret. Sent back, it means "as before". */
#define MASK "***"

enum field_type {
    FIELD_TEXT,     /* char *, of at most `max` bytes, with no control characters */
    FIELD_INTEGER,  /* int64_t */
    FIELD_NUMBER,   /* double */
    FIELD_BOOL,     /* bool */
    FIELD_CHOICE,   /* an enum: the index into `choices` */
    FIELD_DURATION, /* int64_t, in milliseconds */
    FIELD_SIZE,     /* int64_t, in bytes */
    FIELD_TIME,     /* int64_t, in milliseconds since 1970 */
    FIELD_RATE,     /* struct rate */
    FIELD_ID,       /* int64_t, written with `prefix` */
    FIELD_OBJECT,   /* `members`, whose offsets count from the same struct */
    FIELD_CUSTOM,   /* whatever `custom` keeps */
};

enum field_flag {
    FIELD_REQUIRED = 1,
    FIELD_KEPT = 2,        /* set by the gateway: stored and shown, but ignored in a request */
    FIELD_HIDDEN = 4,      /* stored, but never shown */
    FIELD_LIST = 8,        /* text with commas, which the command line may give in several flags */
    FIELD_SECRET = 256,    /* text that is shown as the mask */
    FIELD_LINES = 512,     /* text that may have line breaks */
    FIELD_OPTIONAL = 1024, /* an object that is shown as null until it is used */
};

/* A document is either exchanged with a user, or kept whole in the store. */
enum audience { FOR_USER, FOR_STORE };

struct field_custom {
    bool (*parse)(void *slot, const json_t *value, const char *name, struct problem *problem);
    void (*emit)(GString *out, const char *name, const void *slot, enum audience audience);
    void (*clear)(void *slot);
    /* For the API's description: a shape (see openapi/chapter.h), or an optional object's table. */
    const char *shape;
    const struct field *members;
};

/* A table ends with an entry that has no name. A field that is absent, with no default, is zero. */
struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    const char *fallback; /* the default, as text; as JSON for a custom field */
    int64_t min, max;
    unsigned flags;
    const char *(*check)(const char *text); /* for text: what is wrong with it, or NULL */
    const char *const *choices;             /* ends with NULL */
    const char *prefix;
    const struct field *members;
    const struct field_custom *custom;
    const char *about;
    const char *shape; /* in place of `custom`'s */
};

/* Sets the defaults in a zeroed struct. */
void fields_init(const struct field *fields, void *target);

/* Frees what parsing allocated, whether or not it succeeded. */
void fields_clear(const struct field *fields, void *target);

/* Sets one field from text, as in a query string. An unknown name is a 422. */
bool fields_set(const struct field *fields, void *target, const char *name, const char *text,
                struct problem *problem);

/* Sets the fields that `object` has, leaving the others. A null restores the default. */
bool fields_merge(const struct field *fields, void *target, const json_t *object,
                  enum audience audience, struct problem *problem);

/* Fails if a required field is still unset. */
bool fields_require(const struct field *fields, const void *target, struct problem *problem);

/* Whether any plain field that has no default is set. */
bool fields_are_used(const struct field *fields, const void *source);

/* All of the above for a user's document: defaults, then `object`, then what is required. */
bool fields_parse(const struct field *fields, void *target, const json_t *object,
                  struct problem *problem);

/* Writes the members, without the braces around them. */
void fields_emit(const struct field *fields, const void *source, enum audience audience,
                 GString *out);
