/* Going through all the headers of a request, in its handler. */
#pragma once

#include "http/request.h"

/* Returns false to stop. */
typedef bool header_visitor(void *context, const char *name, const char *value);

/* Returns false if the visitor did. */
bool request_visit_headers(const struct request *request, header_visitor *visit, void *context);
