/* Envelopes as RFC 4180 rows, in which no cell is a formula to a spreadsheet. Any thread. */
#pragma once

#include "core/span.h"

#include <stdbool.h>

void csv_append_header(GString *out);

/* Returns false unless `envelope` is a JSON object. */
bool csv_append_row(GString *out, struct span envelope);
