/* JSON numbers as the decimals they spell, with no rounding. Safe on any thread. */
#pragma once

#include "core/span.h"

/* Negative, zero or positive, as `a` is below, equal to or above `b`. Both are valid numbers. */
int decimal_compare(struct span a, struct span b);
