#include "svix/page.h"

#include "core/emit.h"

#include <string.h>

enum { PAGE_BYTES = 8 * MIB, IDS_AT_ONCE = 256 };

const char *const page_order_names[] = {"", "ascending", "descending", NULL};

static void item_free(gpointer item)
{
    g_string_free(item, TRUE);
}

/* A type's name may itself start with "-"; a "_" before such a mark says that it leads forwards. */
struct page page_begin(struct ask *ask, enum order usual)
{
    const char *iterator = ask->query.iterator;
    bool backwards = iterator && *iterator == '-';
    bool ascending = (ask->query.order ? ask->query.order : usual) == ORDER_ASCENDING;
    return (struct page){ask, iterator ? iterator + (backwards || *iterator == '_') : NULL,
                         backwards, ascending != backwards,
                         .items = g_ptr_array_new_with_free_func(item_free)};
}

bool page_from_id(const struct page *page, const char *prefix, int64_t *id)
{
    g_autofree char *start = g_strndup(page->from, strlen(prefix) + ID_DIGITS);
    *id = start ? id_parse(prefix, start) : 0;
    return !start || *id ||
           problem_set(page->ask->problem, 422, "query.iterator",
                       "iterator must be the iterator or prevIterator of a page of this list.");
}

bool page_is_ahead(const struct page *page, const char *mark)
{
    if (!page->from)
        return true;
    return page->ascending ? strcmp(mark, page->from) > 0 : strcmp(mark, page->from) < 0;
}

static void reach(struct page *page, const char *mark)
{
    g_free(page->reached);
    page->reached = g_strdup(mark);
    if (!page->first)
        page->first = g_strdup(mark);
}

GString *page_add(struct page *page, const char *mark)
{
    GPtrArray *items = page->items;
    if (items->len)
        page->bytes += ((GString *)items->pdata[items->len - 1])->len;
    page->more = items->len == page->ask->query.limit || page->bytes >= PAGE_BYTES;
    if (page->more)
        return NULL;
    reach(page, mark);
    g_ptr_array_add(items, g_string_new(NULL));
    return items->pdata[items->len - 1];
}

void page_give_up(struct page *page, const char *mark)
{
    reach(page, mark);
    page->more = true;
}

size_t page_index(const struct page *page, size_t step, size_t count)
{
    return page->ascending ? step : count - 1 - step;
}

static void collect_id(void *ids, const struct resource *resource)
{
    g_array_append_vals(ids, &resource->id, 1);
}

/* Reads the next ids past `id`, which is 0 at the start. */
static void read_ids(const struct page *page, enum resource_kind kind, const char *tenant,
                     int64_t id, GArray *ids)
{
    struct store *store = page->ask->store;
    if (page->ascending) {
        store_visit_resources(store, kind, tenant, id, IDS_AT_ONCE, collect_id,
                              g_array_set_size(ids, 0));
        return;
    }
    g_array_set_size(ids, IDS_AT_ONCE);
    g_array_set_size(ids, (guint)store_list_resources(store, kind, tenant, id ? id : INT64_MAX, 0,
                                                      (int64_t *)ids->data, IDS_AT_ONCE));
}

void page_resources(struct page *page, enum resource_kind kind, const char *tenant,
                    const char *prefix, page_offer *offer)
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    int64_t id = 0;
    for (bool going = page_from_id(page, prefix, &id); going;) {
        read_ids(page, kind, tenant, id, ids);
        for (guint i = 0; i < ids->len && !page->more; i++) {
            char mark[ID_TEXT_SIZE];
            id = g_array_index(ids, int64_t, i);
            g_autoptr(GBytes) document = store_get_resource(page->ask->store, kind, id);
            offer(page, id_format(prefix, id, mark), span_of_bytes(document));
        }
        going = ids->len == IDS_AT_ONCE && !page->more;
    }
}

static void write_page(const struct page *page, GString *out)
{
    const GPtrArray *items = page->items;
    emit_open(out, NULL, '{');
    emit_open(out, "data", '[');
    for (guint i = 0; i < items->len; i++) {
        const GString *item = items->pdata[page->backwards ? items->len - 1 - i : i];
        emit_raw(out, NULL, item->str, item->len);
    }
    emit_close(out, ']');

    /* An empty page keeps its place, so that a poller can ask again with what it was given. */
    const char *near = page->first ? page->first : page->from;
    const char *far = page->reached ? page->reached : page->from;
    const char *top = page->backwards ? far : near, *bottom = page->backwards ? near : far;
    g_autofree char *previous = top ? g_strconcat("-", top, NULL) : NULL;
    g_autofree char *next =
        bottom ? g_strconcat(*bottom == '-' || *bottom == '_' ? "_" : "", bottom, NULL) : NULL;
    emit_text(out, "iterator", next);
    emit_text(out, "prevIterator", previous);
    emit_bool(out, "done", !page->more);
    emit_close(out, '}');
}

void page_end(struct page *page)
{
    if (!page->ask->problem->status)
        write_page(page, ask_answer(page->ask, 200));
    g_ptr_array_unref(page->items);
    g_free(page->first);
    g_free(page->reached);
}
