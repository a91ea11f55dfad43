/* How nodes write numbers and texts to each other: short, and the same on every machine. */
#pragma once

#include "core/span.h"

#include <stdint.h>

void wire_put(GString *out, int64_t number);

/* The text may be NULL. */
void wire_put_text(GString *out, const char *text);

/* Each takes from the front of `in`, and past its end gives 0 or NULL. A text points into `in`. */
int64_t wire_take(struct span *in);
const char *wire_take_text(struct span *in);
