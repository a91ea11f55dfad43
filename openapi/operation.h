/* One operation of the API's description. */
#pragma once

#include "http/server.h"
#include "openapi/chapter.h"

/* A new reference, with no errors among its responses. `route` is NULL for one that we send. */
json_t *operation_describe(const struct chapter *chapter, const struct entry *entry,
                           const struct route *route);
