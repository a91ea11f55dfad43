/* Putting JSON on one line. Safe on any thread. */
#pragma once

#include "core/span.h"

/* Appends valid JSON without the white space between its tokens, which keep their spelling. */
void json_append_compact(GString *out, struct span json);
