/* The errors in the API's description. */
#pragma once

#include "http/server.h"
#include "openapi/chapter.h"

/* Adds those that this route can give to `responses`, as references into `shared`, which it fills.
 */
void refusals_add(json_t *responses, json_t *shared, const struct route *route,
                  const struct entry *entry);
