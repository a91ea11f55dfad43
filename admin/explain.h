/* Why each subscription did or did not get an event. */
#pragma once

#include "http/request.h"

void explain_event(struct request *request, void *engine);
extern const struct field explain_fields[];
