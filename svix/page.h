/*
 * A page of one of Svix's lists. Each item has a mark: a text that sorts as the item does, and
 * serves as its iterator. With "-" before it, an iterator leads back to the page before.
 */
#pragma once

#include "svix/ask.h"

extern const char *const page_order_names[];

/* clang-format off */
#define PAGE_FIELDS                                                                                \
    {"limit", FIELD_INTEGER, QUERY_AT(limit), "50", .min = 1, .max = 250,                          \
     .about = "the most items to give"},                                                           \
    {"iterator", FIELD_TEXT, QUERY_AT(iterator), .max = 300,                                       \
     .about = "a page's iterator or prevIterator"}
#define ORDER_FIELD                                                                                \
    {"order", FIELD_CHOICE, QUERY_AT(order), .choices = page_order_names,                          \
     .about = "the direction of the list"}
/* clang-format on */

struct page {
    struct ask *ask;
    const char *from; /* the mark to go past, or NULL */
    bool backwards;
    bool ascending; /* the order in which items are to be offered */
    bool more;
    char *reached; /* the mark of the last item added, or of where a search gave up */
    char *first;
    GPtrArray *items;
    size_t bytes;
};

struct page page_begin(struct ask *ask, enum order usual);

/* For marks that are ids: the one to go past, or 0. False, with a problem, if it is no such id. */
bool page_from_id(const struct page *page, const char *prefix, int64_t *id);

/* Whether an item with this mark belongs on this page or beyond. */
bool page_is_ahead(const struct page *page, const char *mark);

/* Returns where to write the item, or NULL if the page was full: offer no more then. */
GString *page_add(struct page *page, const char *mark);

/* Ends the page early, to go on past `mark` next time. */
void page_give_up(struct page *page, const char *mark);

/* The place in a sorted array of `count` of the item to offer at this step. */
size_t page_index(const struct page *page, size_t step, size_t count);

/* Offers each resource of a kind in turn, until the page is full. Marks are ids with `prefix`. */
typedef void page_offer(struct page *page, const char *mark, struct span document);
void page_resources(struct page *page, enum resource_kind kind, const char *tenant,
                    const char *prefix, page_offer *offer);

/* Answers with the page, unless there is a problem, and frees what it holds. */
void page_end(struct page *page);
