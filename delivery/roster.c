#include "delivery/roster.h"

#include "core/crypto.h"
#include "delivery/flow.h"

/* A tenant's lanes wake at random within this, so that the same one does not always go first. */
enum { SPREAD_MS = 4, SLACK_MS = 2 * SPREAD_MS };

struct entry {
    char *id;
    char *alias;
    struct rate limit;
    struct pace pace;
};

struct roster {
    GHashTable *by_id;
    GHashTable *by_alias;
    size_t limited; /* entries that have a limit */
};

static void entry_free(gpointer item)
{
    struct entry *entry = item;
    g_free(entry->id);
    g_free(entry->alias);
    g_free(entry);
}

struct roster *roster_new(void)
{
    struct roster *roster = g_new0(struct roster, 1);
    roster->by_id = g_hash_table_new_full(hash_text, g_str_equal, NULL, entry_free);
    roster->by_alias = g_hash_table_new(hash_text, g_str_equal);
    return roster;
}

void roster_free(struct roster *roster)
{
    g_hash_table_unref(roster->by_alias);
    g_hash_table_unref(roster->by_id);
    g_free(roster);
}

static void forget(struct roster *roster, const char *id)
{
    const struct entry *entry = g_hash_table_lookup(roster->by_id, id);
    if (!entry)
        return;
    if (entry->alias && g_hash_table_lookup(roster->by_alias, entry->alias) == entry)
        g_hash_table_remove(roster->by_alias, entry->alias);
    roster->limited -= entry->limit.count > 0;
    g_hash_table_remove(roster->by_id, id);
}

void roster_note(struct roster *roster, const char *id, const struct tenant *tenant)
{
    forget(roster, id);
    if (!tenant)
        return;
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){g_strdup(id), g_strdup(tenant->alias), .limit = tenant->delivery_limit};
    g_hash_table_replace(roster->by_id, entry->id, entry);
    if (entry->alias)
        g_hash_table_replace(roster->by_alias, entry->alias, entry);
    roster->limited += entry->limit.count > 0;
}

const char *roster_resolve(const struct roster *roster, const char *name)
{
    const struct entry *entry = g_hash_table_lookup(roster->by_id, name);
    if (!entry)
        entry = g_hash_table_lookup(roster->by_alias, name);
    return entry ? entry->id : NULL;
}

static struct entry *limited_entry(const struct roster *roster, const char *id)
{
    struct entry *entry = roster->limited ? g_hash_table_lookup(roster->by_id, id) : NULL;
    return entry && entry->limit.count ? entry : NULL;
}

int64_t roster_wait_ms(const struct roster *roster, const char *id)
{
    const struct entry *entry = limited_entry(roster, id);
    int64_t wait_ms = entry ? pace_wait_ms(&entry->pace, SLACK_MS, clock_steady_us()) : 0;
    return wait_ms ? wait_ms + (int64_t)(random_fraction() * SPREAD_MS) : 0;
}

bool roster_spend(struct roster *roster, const char *id)
{
    struct entry *entry = limited_entry(roster, id);
    if (entry)
        pace_spend(&entry->pace, entry->limit, 1, clock_steady_us());
    return entry != NULL;
}
