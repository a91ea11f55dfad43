/* Reading the audit log. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "delivery/access/audit.h"
#include "store/document.h"

#include <string.h>

/* A page ends early, with a cursor, after looking at so many. */
enum { PAGE_EFFORT = 10000 };

struct mentions {
    GString *member; /* the resource, as an entry about it spells it */
    GArray *ids;     /* ascending */
};

static void note_mention(void *context, const struct resource *entry)
{
    struct mentions *mentions = context;
    if (memmem(entry->document.data, entry->document.size, mentions->member->str,
               mentions->member->len))
        g_array_append_val(mentions->ids, entry->id);
}

/* Those of `count` entries from `oldest` on that may be about the resource. None is decoded. */
static GArray *find_mentions(const struct call *call, int64_t oldest, size_t count)
{
    g_autoptr(GString) member = g_string_new(NULL);
    emit_text(member, "resource", call->name);
    struct mentions mentions = {member, g_array_new(FALSE, FALSE, sizeof(int64_t))};
    store_visit_resources(call->operation.journal.store, RESOURCE_AUDIT, call->search.tenant,
                          oldest - 1, count, note_mention, &mentions);
    return mentions.ids;
}

/* Returns whether it was wanted. */
static bool write_entry(struct call *call, int64_t id)
{
    struct audit_entry entry = {0};
    bool wanted =
        document_load(call->operation.journal.store, RESOURCE_AUDIT, id, audit_fields, &entry) &&
        (!call->name || g_strcmp0(call->name, entry.resource) == 0);
    /* A tenant learns that the operator made a change, but not with which token. */
    if (!actor_sees(call->operation.actor, entry.token_tenant)) {
        entry.token = 0;
        g_clear_pointer(&entry.token_name, g_free);
    }
    if (wanted) {
        GString *out = call->operation.answer.body;
        emit_open(out, NULL, '{');
        fields_emit(audit_fields, &entry, FOR_USER, out);
        emit_close(out, '}');
    }
    fields_clear(audit_fields, &entry);
    return wanted;
}

static void list_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    const struct search *search = &call->search;
    int64_t before = search->until_ms ? id_floor(MAX(search->until_ms, 0)) : INT64_MAX;
    int64_t first = id_floor(MAX(search->since_ms, 0));
    size_t effort = call->name ? PAGE_EFFORT : (size_t)call->limit;
    g_autofree int64_t *ids = g_new(int64_t, effort + 1);
    size_t count =
        store_list_resources(operation->journal.store, RESOURCE_AUDIT, search->tenant,
                             call->cursor ? MIN(call->cursor, before) : before, 0, ids, effort + 1);
    while (count && ids[count - 1] < first)
        count--;

    emit_list_open(answer_start(&operation->answer, 200));
    g_autoptr(GArray) mentions =
        call->name && count ? find_mentions(call, ids[count - 1], count) : NULL;
    size_t seen = 0;
    for (int64_t left = call->limit; left && seen < MIN(count, effort); seen++)
        if (!mentions || g_array_binary_search(mentions, &ids[seen], compare_ids, NULL))
            left -= write_entry(call, ids[seen]);
    char next[ID_TEXT_SIZE];
    emit_list_close(operation->answer.body,
                    seen < count ? id_format(ID_AUDIT, ids[seen - 1], next) : NULL);
}

static const struct field list_fields[] = {
    TENANT_FIELD,
    {"resource", FIELD_TEXT, CALL_AT(name), .max = TYPE_MAX,
     .about = "only changes to the thing with this id"},
    RANGE_FIELDS,
    CURSOR_FIELD(ID_AUDIT),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, list_run);
    call_with_query(call_new(request, engine, &kind, NULL), list_fields);
}

const struct route audit_routes[] = {
    {"GET", "/v1/audit", list, .open_to = TO_TENANT, TAKES(.query = list_fields)},
    {0},
};
