/*
 * An index of AMQP topic patterns, in which "*" is one word and "#" any number. It is a tree of
 * words under each tenant, so matching costs the length of the type and not the number of
 * patterns. Not safe to share between threads without a lock.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct topics;

struct topics *topics_new(void);
void topics_free(struct topics *topics);

void topics_add(struct topics *topics, const char *tenant, const char *pattern, void *item);
void topics_remove(struct topics *topics, const char *tenant, const char *pattern, void *item);

/*
 * Appends the item of each pattern that matches. One of the gateway's own types matches only
 * patterns that spell out its first word. Returns how many nodes it visited, which wildcards
 * multiply.
 */
size_t topics_match(struct topics *topics, const char *tenant, const char *type, GPtrArray *items);
