/* Measuring and shortening UTF-8 text, which may hold NUL. Safe on any thread. */
#pragma once

#include "core/span.h"

#include <stdbool.h>

/* Whether the bytes are UTF-8 with no NUL. */
bool text_is_valid(struct span text);

/* How much of a limit one character takes up. */
typedef size_t character_width(gunichar character);

/* In UTF-16 units, the strictest way that services count "characters". */
size_t character_units(gunichar character);

size_t text_width(struct span text, character_width *width);

/*
 * Shortens what `text` holds from byte `start` on to a width of `limit`, which is at least 1, and
 * ends it with "…" if anything goes. An accent, a flag or a joined emoji is kept or cut whole.
 */
void text_shorten(GString *text, size_t start, size_t limit, character_width *width);

bool text_is(struct span text, const char *other);

/* Orders by code point. */
int text_compare(struct span a, struct span b);
