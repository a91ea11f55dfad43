/* The conditions that lists of messages and of attempts have in common. On the store's thread. */
#pragma once

#include "store/search.h"
#include "svix/page.h"
#include "svix/view.h"

extern const char *const sieve_status_names[];

/* clang-format off */
#define CONTENT_FIELD                                                                              \
    {"with_content", FIELD_BOOL, QUERY_AT(with_content), "true",                                   \
     .about = "include payloads and responses"}
#define EXPANDED_FIELD                                                                             \
    {"expanded_statuses", FIELD_BOOL, QUERY_AT(expanded_statuses), "false",                        \
     .about = "tell canceled from fail"}
#define STATUS_FIELD                                                                               \
    {"status", FIELD_CHOICE, QUERY_AT(status), .choices = sieve_status_names,                      \
     .about = "only this status: 0 success, 1 pending, 2 fail, 3 sending, 4 canceled"}
#define SIEVE_FIELDS                                                                               \
    PAGE_FIELDS, CONTENT_FIELD,                                                                    \
    {"after", FIELD_TIME, QUERY_AT(after_ms), .about = "only after this time"},                    \
    {"before", FIELD_TIME, QUERY_AT(before_ms), .about = "only before this time"},                 \
    {"channel", FIELD_TEXT, QUERY_AT(channel), .max = 128, .about = "only with this channel"},     \
    {"tag", FIELD_TEXT, QUERY_AT(tag), .max = 128, .about = "only with this tag"},                 \
    {"event_types", FIELD_TEXT, QUERY_AT(event_types), .max = 16384, .flags = FIELD_LIST,          \
     .about = "only these types"}
/* clang-format on */

/* Whether the query's channel, tag and types let this event through. */
bool sieve_takes_event(const struct ask_query *query, const struct event *event);

bool sieve_takes_status(const struct ask_query *query, enum status status);

/*
 * Offers the application's events that meet both `search` and the query, until the page is full.
 * Their marks must start with the message's id. The one at the page's edge is offered again, as it
 * may have more items.
 */
typedef void sieve_offer(struct page *page, const struct event *event);
void sieve_events(struct page *page, struct search search, sieve_offer *offer);
