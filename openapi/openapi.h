/* The API's description in OpenAPI 3.1, made from the routes that the server has. */
#pragma once

#include "http/server.h"

/* Comes before serving. It ends the process unless each route has its entry in a chapter. */
void openapi_describe(const struct route *const *tables);

extern const struct route openapi_routes[];
