/* The inside of a placeholder, for the files that read it and fill it in. */
#pragma once

#include "subscriptions/template/placeholder.h"

enum { TERMS_MAX = 8 };

struct term {
    enum { TERM_PAYLOAD, TERM_EVENT, TERM_LITERAL } kind;
    struct path *path; /* into the payload; NULL for all of it */
    char *text;        /* the name of the event's field, or the literal as JSON */
};

struct placeholder {
    struct term terms[TERMS_MAX]; /* the value, then its defaults */
    size_t count;
    enum { AS_VALUE, AS_TEXT, AS_JSON_TEXT } form;
    size_t length_max; /* 0 for no limit */
};
