/*
 * The subscriptions in force. The main thread changes it, once each change is committed; the
 * writer reads it to route events. Every function takes its lock.
 */
#pragma once

#include "subscriptions/subscription.h"

struct registry;

struct registry *registry_new(void);
void registry_free(struct registry *registry);

/* Adds the subscription, or replaces the one with its id. */
void registry_put(struct registry *registry, struct subscription *subscription);
void registry_remove(struct registry *registry, int64_t id);

size_t registry_count(struct registry *registry);

/* Returns a new reference, or NULL. */
struct subscription *registry_get(struct registry *registry, int64_t id);

/* Whether it is one of those that get every tenant's events. */
bool registry_spans_tenants(struct registry *registry, int64_t id);

/* Returns the subscriptions that want such an event, by ascending id. The caller frees it. */
GPtrArray *registry_match(struct registry *registry, const char *tenant, const char *type);

/* The same for an event that is at hand, with its payload, less those it does not pass.
 * It takes the work that it does from `steps`. If that falls below zero, the list may be short. */
GPtrArray *registry_route(struct registry *registry, const struct event *event, int64_t *steps);

/* Whether any subscription at all wants one of the gateway's own types. */
bool registry_wants_notices(struct registry *registry);
