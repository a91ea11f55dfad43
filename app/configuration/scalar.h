/* What the text of a YAML scalar stands for, with its ${VARIABLES}. Safe on any thread. */
#pragma once

#include "core/answer.h"
#include "core/span.h"

enum scalar_kind {
    SCALAR_TEXT,
    SCALAR_NULL,
    SCALAR_BOOL,
    SCALAR_NUMBER,       /* spelled as in JSON */
    SCALAR_MAYBE_BOOL,   /* no, on: YAML's versions disagree */
    SCALAR_MAYBE_NUMBER, /* 010, 1_000, .5 */
};

/* Of one that has no quotes. */
enum scalar_kind scalar_kind_of(struct span text);

/* Appends the text with its variables filled in, and counts them. The problem shows no value. */
bool scalar_expand(GString *out, struct span text, int *variables, struct problem *problem);

/* Appends what scalar_expand turns back into the text. */
void scalar_escape(GString *out, struct span text);
