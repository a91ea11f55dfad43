/* The routes that operators call. Their handlers' context is the engine. */
#pragma once

#include "http/server.h"

extern const struct route subscription_routes[];
extern const struct route origin_routes[];
extern const struct route history_routes[];
extern const struct route recovery_routes[];
extern const struct route tenant_routes[];
extern const struct route token_routes[];
extern const struct route event_type_routes[];
extern const struct route audit_routes[];
extern const struct route configuration_routes[];
extern const struct route health_routes[];
extern const struct route node_routes[];
extern const struct route summary_routes[];
extern const struct route standing_routes[];
extern const struct route metrics_routes[];
