/* Making, reading, changing and erasing tenants, and their portal links. */
#include "admin/access/erasure.h"
#include "admin/access/portal.h"
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "delivery/access/token.h"
#include "subscriptions/tenant.h"

#define TENANT_CURSOR "ten_"

static void write_tenant(GString *out, const struct tenant *tenant)
{
    emit_open(out, NULL, '{');
    tenant_emit(tenant, out);
    emit_close(out, '}');
}

static struct call *tenant_call(struct request *request, void *engine,
                                const struct operation_kind *kind)
{
    static const struct field fields[] = {
        {"tenant", FIELD_TEXT, CALL_AT(search.tenant), .max = TENANT_MAX, .check = tenant_check},
        {0},
    };
    struct call *call = call_new(request, engine, kind, NULL);
    fields_set(fields, call, "tenant", request_segment(request), &call->operation.answer.problem);
    return call;
}

static void get_run(struct operation *operation)
{
    g_auto(tenant_t) tenant = {0};
    tenant_load(operation->journal.store, ((struct call *)operation)->search.tenant, &tenant);
    write_tenant(answer_start(&operation->answer, 200), &tenant);
}

static void get(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_run);
    call_with_query(tenant_call(request, engine, &kind), NULL);
}

static void list_one(struct call *call, struct span document)
{
    g_auto(tenant_t) tenant = {0};
    if (tenant_decode(document, &tenant))
        write_tenant(call->operation.answer.body, &tenant);
}

static void list_run(struct operation *operation)
{
    call_list((struct call *)operation, RESOURCE_TENANT, TENANT_CURSOR, list_one);
}

static const struct field list_fields[] = {
    CURSOR_FIELD(TENANT_CURSOR),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, list_run);
    call_with_query(call_new(request, engine, &kind, NULL), list_fields);
}

static void save_run(struct operation *operation)
{
    const struct call *call = (struct call *)operation;
    const struct journal *journal = &operation->journal;
    struct problem *problem = &operation->answer.problem;
    g_auto(tenant_t) tenant = {0};
    if (call->search.tenant)
        tenant_load(journal->store, call->search.tenant, &tenant);
    if (tenant_merge(&tenant, call->document, problem) &&
        tenant_save(journal->store, &tenant, journal->now_ms, problem))
        write_tenant(answer_start(&operation->answer, call->search.tenant ? 200 : 201), &tenant);
}

static const struct operation_kind save_kind = CALL_KIND(ON_WRITER, save_run);

static void create(struct request *request, void *engine)
{
    call_with_document(call_new(request, engine, &save_kind, NULL));
}

static void change(struct request *request, void *engine)
{
    call_with_document(tenant_call(request, engine, &save_kind));
}

static void erase_run(struct operation *operation)
{
    struct task task;
    erasure_begin(&operation->journal, ((struct call *)operation)->search.tenant, &task);
    task_emit(&task, answer_start(&operation->answer, 202));
}

static void erase(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, erase_run);
    call_with_query(tenant_call(request, engine, &kind), NULL);
}

struct link_wish {
    int64_t lifetime_ms;
    bool read_only;
};

static const struct field link_fields[] = {
    {"expires_in", FIELD_DURATION, offsetof(struct link_wish, lifetime_ms), "1h", .min = 1,
     .max = PORTAL_LIFETIME_MAX_MS, .about = "how long the link works"},
    {"read_only", FIELD_BOOL, offsetof(struct link_wish, read_only), .fallback = "false",
     .about = "it may look, but change nothing"},
    {0},
};

static void link_run(struct operation *operation)
{
    const struct call *call = (struct call *)operation;
    struct link_wish wish = {0};
    g_auto(portal_link_t) link = {0};
    if (!fields_parse(link_fields, &wish, call->document, &operation->answer.problem) ||
        !portal_link_make(operation, call->search.tenant, wish.lifetime_ms, wish.read_only, &link))
        return;
    GString *out = answer_start(&operation->answer, 201);
    emit_open(out, NULL, '{');
    emit_id(out, "id", ID_TOKEN, link.id);
    emit_text(out, "url", link.url);
    emit_text(out, "token", link.token);
    emit_text(out, "tenant", call->search.tenant);
    emit_time(out, "expires_at", link.expires_ms);
    emit_close(out, '}');
}

static void make_link(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, link_run);
    request_add_header(request, "Cache-Control", "no-store");
    call_with_document(tenant_call(request, engine, &kind));
}

static void expire_run(struct operation *operation)
{
    portal_links_expire(operation->journal.store, ((struct call *)operation)->search.tenant);
    operation->answer.status = 204;
}

static void expire_links(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, expire_run);
    call_with_query(tenant_call(request, engine, &kind), NULL);
}

const struct route tenant_routes[] = {
    {"POST", "/v1/tenants", create, .open_to = TO_OPERATOR, TAKES(.body = tenant_fields)},
    {"GET", "/v1/tenants", list, .need = NEED_READ, .open_to = TO_TENANT,
     TAKES(.query = list_fields)},
    {"GET", "/v1/tenants/{}", get, .need = NEED_READ, .open_to = TO_TENANT},
    {"PATCH", "/v1/tenants/{}", change, .open_to = TO_OPERATOR, TAKES(.body = tenant_fields)},
    {"DELETE", "/v1/tenants/{}", erase, .open_to = TO_OPERATOR},
    {"POST", "/v1/tenants/{}/portal-links", make_link, .open_to = TO_TENANT,
     TAKES(.body = link_fields)},
    {"DELETE", "/v1/tenants/{}/portal-links", expire_links, .open_to = TO_TENANT},
    {0},
};
