/* The difference between two JSON texts, as an RFC 6902 patch. Safe on any thread. */
#pragma once

#include "core/span.h"

#include <stdbool.h>

/*
 * Appends, on one line, an array of add, remove and replace operations that turns `from` into `to`.
 * Returns false, having appended nothing, if either is not JSON.
 *
 * Values keep the spelling they have in `to`. White space, the order of members, escapes and the
 * spelling of numbers are no difference. The same texts always give the same patch, in n log n
 * time, and it is at most 4 KiB longer than twice `to`: an array or object whose operations would
 * be longer than that, or that lies more than 32 levels deep, is replaced whole.
 */
bool patch_append(GString *out, struct span from, struct span to);
