/*
 * Svix's API, as a second dialect over the same operations: an application is a tenant, an endpoint
 * a subscription, and a message an event. The handlers' context is the engine.
 */
#pragma once

#include "http/server.h"

extern const struct dialect svix_dialect;

extern const struct route svix_application_routes[];
extern const struct route svix_endpoint_routes[];
extern const struct route svix_credential_routes[];
extern const struct route svix_publish_routes[];
extern const struct route svix_message_routes[];
extern const struct route svix_attempt_routes[];
extern const struct route svix_recovery_routes[];
extern const struct route svix_event_type_routes[];
extern const struct route svix_session_routes[];
