/* Filling a new engine from its store. */
#pragma once

#include "delivery/engine.h"

/* On the main thread, with the store that will be the writer's. */
bool engine_load(struct engine *engine, struct store *store, struct problem *problem);
