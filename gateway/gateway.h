/* The routes that producers and subscribers call. Their handlers' context is the engine. */
#pragma once

#include "http/server.h"

extern const struct route publish_routes[];
extern const struct route receive_routes[];
extern const struct route wait_routes[];
extern const struct route feed_routes[];
extern const struct route completion_routes[];
