/* Putting data into Slack's markup so that it stays text. */
#pragma once

#include "core/text.h"

/* The width of a character once it is escaped. */
size_t markup_width(gunichar character);

/* Appends `data` to `markup`, escaped and shortened to a width of `limit`. It may change `data`. */
void markup_append(GString *markup, GString *data, size_t limit);
