/* Trying a filter and a format on a stored or sample event, with nothing saved or sent. */
#pragma once

#include "http/request.h"

void preview_subscription(struct request *request, void *engine);
extern const struct field preview_fields[];
