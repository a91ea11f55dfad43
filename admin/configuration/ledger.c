#include "admin/configuration/ledger.h"

#include "core/json.h"

#include <stdlib.h>

/* A configuration's document is {"file": path, "made": {id: section, …}}. */
struct account {
    int64_t id; /* 0 until it is stored */
    char *name;
    json_t *document;
    bool changed;
};

struct ledger {
    GHashTable *accounts; /* by name */
    GHashTable *owners;   /* accounts, by the id of a resource as text */
};

static void account_free(void *item)
{
    struct account *account = item;
    json_decref(account->document);
    g_free(account->name);
    g_free(account);
}

static json_t *made_by(const struct account *account)
{
    return account ? json_object_get(account->document, "made") : NULL;
}

static struct account *open_account(struct ledger *ledger, int64_t id, const char *name,
                                    json_t *document)
{
    struct account *account = g_new(struct account, 1);
    *account = (struct account){id, g_strdup(name),
                                .document = document ? document : json_pack("{s{}}", "made")};
    g_hash_table_insert(ledger->accounts, account->name, account);
    return account;
}

static void load_account(void *context, const struct resource *resource)
{
    struct ledger *ledger = context;
    struct account *account =
        open_account(ledger, resource->id, resource->name,
                     json_loadb(resource->document.data, resource->document.size, 0, NULL));
    const char *id;
    json_t *section;
    json_object_foreach(made_by(account), id, section)
        g_hash_table_replace(ledger->owners, g_strdup(id), account);
}

struct ledger *ledger_load(struct store *store)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){g_hash_table_new_full(hash_text, g_str_equal, NULL, account_free),
                              g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL)};
    store_visit_resources(store, RESOURCE_LEDGER, NULL, 0, INT_MAX, load_account, ledger);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    g_hash_table_unref(ledger->owners);
    g_hash_table_unref(ledger->accounts);
    g_free(ledger);
}

const char *ledger_owner(const struct ledger *ledger, int64_t id)
{
    char text[ID_TEXT_SIZE];
    const struct account *account = g_hash_table_lookup(ledger->owners, id_format("", id, text));
    return account ? account->name : NULL;
}

const char *ledger_file(const struct ledger *ledger, const char *name)
{
    const struct account *account = g_hash_table_lookup(ledger->accounts, name);
    return account ? json_string_value(json_object_get(account->document, "file")) : NULL;
}

void ledger_visit(const struct ledger *ledger, const char *name, ledger_visitor *visit,
                  void *context)
{
    json_t *made = made_by(g_hash_table_lookup(ledger->accounts, name));
    const char *id;
    json_t *section;
    void *next;
    json_object_foreach_safe(made, next, id, section)
        visit(context, section_named(json_string_value(section)), id_parse("", id));
}

void ledger_release(struct ledger *ledger, int64_t id)
{
    char text[ID_TEXT_SIZE];
    struct account *account = g_hash_table_lookup(ledger->owners, id_format("", id, text));
    if (!account)
        return;
    json_object_del(made_by(account), text);
    g_hash_table_remove(ledger->owners, text);
    account->changed = true;
}

void ledger_claim(struct ledger *ledger, const char *name, const struct section *section,
                  int64_t id)
{
    char text[ID_TEXT_SIZE];
    struct account *account = g_hash_table_lookup(ledger->accounts, name);
    if (!account)
        account = open_account(ledger, 0, name, NULL);
    ledger_release(ledger, id);
    json_object_set_new(made_by(account), id_format("", id, text), json_string(section->name));
    g_hash_table_replace(ledger->owners, g_strdup(text), account);
    account->changed = true;
}

static void save_account(const struct account *account, struct store *store)
{
    if (json_object_size(made_by(account)) == 0) {
        store_delete_resource(store, account->id);
        return;
    }
    char *text = json_dumps(account->document, JSON_COMPACT);
    store_put_resource(store, &(struct resource){RESOURCE_LEDGER,
                                                 account->id ? account->id : store_new_id(store),
                                                 "", account->name, span_of_text(text)});
    free(text);
}

void ledger_save(struct ledger *ledger, struct store *store, const char *name, const char *file)
{
    struct account *own = g_hash_table_lookup(ledger->accounts, name);
    if (own)
        json_object_set_new(own->document, "file", file ? json_string(file) : json_null());
    GHashTableIter accounts;
    g_hash_table_iter_init(&accounts, ledger->accounts);
    for (void *account; g_hash_table_iter_next(&accounts, NULL, &account);)
        if (((struct account *)account)->changed)
            save_account(account, store);
}
