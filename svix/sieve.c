#include "svix/sieve.h"

#include "subscriptions/channels.h"

#include <string.h>

/* Events looked at for one page. Past these it ends early, with an iterator to go on from. */
enum { EFFORT_LEAST = 10000, EFFORT_PER_ITEM = 1000 };

const char *const sieve_status_names[] = {"", "0", "1", "2", "3", "4", NULL};

static bool lists_type(const char *types, const char *type)
{
    g_auto(GStrv) names = g_strsplit(types, ",", -1);
    for (char **name = names; *name; name++)
        if (strcmp(g_strstrip(*name), type) == 0)
            return true;
    return false;
}

bool sieve_takes_event(const struct ask_query *query, const struct event *event)
{
    return (!query->channel || event_has_label(event, "channels", query->channel)) &&
           (!query->tag || event_has_label(event, "tags", query->tag)) &&
           (!query->event_types || lists_type(query->event_types, event->type));
}

bool sieve_takes_status(const struct ask_query *query, enum status status)
{
    return !query->status || query->status == (int)status + 1;
}

struct sifting {
    struct page *page;
    sieve_offer *offer;
};

static bool sift(void *context, struct event *event)
{
    const struct sifting *sifting = context;
    if (sieve_takes_event(&sifting->page->ask->query, event))
        sifting->offer(sifting->page, event);
    return !sifting->page->more;
}

void sieve_events(struct page *page, struct search search, sieve_offer *offer)
{
    struct ask *ask = page->ask;
    char *types = ask->query.event_types;
    int64_t edge = 0;
    if (!page_from_id(page, ID_MESSAGE, &edge))
        return;
    search.tenant = ask->application.id;
    search.type = types && !strchr(types, ',') ? types : NULL;
    search.oldest_first = page->ascending;

    int64_t cursor = edge ? edge + (page->ascending ? -1 : 1) : 0;
    size_t step = (size_t)ask->query.limit + 2;
    size_t effort = MAX(EFFORT_LEAST, (size_t)ask->query.limit * EFFORT_PER_ITEM);
    for (size_t seen = 0; seen < effort; seen += step, step *= 2) {
        cursor = search_events(ask->store, &search, cursor, step, step, sift,
                               &(struct sifting){page, offer});
        if (!cursor || page->more)
            return;
    }
    /* Going up, the mark must sort after those of all the event's items. */
    char id[ID_TEXT_SIZE];
    g_autofree char *mark =
        g_strconcat(id_format(ID_MESSAGE, cursor, id), page->ascending ? "z" : "", NULL);
    page_give_up(page, mark);
}
