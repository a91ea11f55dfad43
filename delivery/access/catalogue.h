/* The types that may be published, when the operator requires them to be catalogued. Main thread.
 */
#pragma once

#include "delivery/engine.h"

void catalogue_open(struct engine *engine);
void catalogue_close(struct engine *engine);

bool catalogue_allows(const struct engine *engine, const struct event *event,
                      struct problem *problem);
