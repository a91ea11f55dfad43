/* What an operation tells its caller: a result, or a problem. Owned by one thread at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Why something was refused. The status is HTTP's, and zero while nothing is wrong. */
struct problem {
    int status;
    int retry_after_s;
    int line;
    char field[96];
    char detail[400];
};

struct answer {
    int status;
    GString *body;      /* NULL for none */
    char *content_type; /* NULL for JSON of our own */
    struct problem problem;
};

/* Takes an answer to whoever asked, and with it the body and the content type. */
typedef void answer_handler(void *caller, struct answer *answer);

/* Fills in the problem and returns false. `field` may be NULL. */
bool problem_set(struct problem *problem, int status, const char *field, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* A 503 that invites the caller back in a second. Returns false. */
bool problem_busy(struct problem *problem, const char *detail);

/* Sets the status and returns an empty body to write into. */
GString *answer_start(struct answer *answer, int status);

void answer_clear(struct answer *answer);
