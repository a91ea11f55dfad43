/* A tenant's limits, and erasing a tenant. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "delivery/manage.h"
#include "subscriptions/tenant.h"

static void answer_with_tenant(struct call *call, const struct tenant *tenant)
{
    GString *out = answer_start(&call->operation.answer, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "id", call->search.tenant);
    fields_emit(tenant_fields, tenant, FOR_USER, out);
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
    struct call *call = (struct call *)operation;
    struct tenant tenant = tenant_load(operation->journal.store, call->search.tenant);
    answer_with_tenant(call, &tenant);
}

static void get(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_run);
    call_with_query(tenant_call(request, engine, &kind), NULL);
}

static void change_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    struct tenant tenant = tenant_load(operation->journal.store, call->search.tenant);
    json_object_del(call->document, "id");
    if (!fields_merge(tenant_fields, &tenant, call->document, FOR_USER, &operation->answer.problem))
        return;
    tenant_save(operation->journal.store, call->search.tenant, &tenant);

    answer_with_tenant(call, &tenant);
}

static void change(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, change_run);
    call_with_document(tenant_call(request, engine, &kind));
}

static void collect_id(void *ids, const struct resource *resource)
{
    g_array_append_val((GArray *)ids, resource->id);
}

static void delete_resource(struct journal *journal, int64_t id)
{
    store_delete_resource(journal->store, id);
}

static void delete_each(struct journal *journal, enum resource_kind kind, const char *tenant,
                        void (*delete_one)(struct journal *journal, int64_t id))
{
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    store_visit_resources(journal->store, kind, tenant, 0, INT_MAX, collect_id, ids);
    for (guint i = 0; i < ids->len; i++)
        delete_one(journal, g_array_index(ids, int64_t, i));
}

static void erase_run(struct operation *operation)
{
    char *tenant = ((struct call *)operation)->search.tenant;
    struct journal *journal = &operation->journal;
    delete_each(journal, RESOURCE_SUBSCRIPTION, tenant, manage_delete_in);
    delete_each(journal, RESOURCE_SOURCE, tenant, delete_resource);
    delete_each(journal, RESOURCE_SCHEDULE, tenant, delete_resource);
    tenant_delete(journal->store, tenant);

    struct task task = {.kind = TASK_ERASE, .tenant = tenant, .which = REPLAY_ALL};
    task_begin(journal, &task);
    task_emit(&task, answer_start(&operation->answer, 202));
}

static void erase(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, erase_run);
    call_with_query(tenant_call(request, engine, &kind), NULL);
}

const struct route tenant_routes[] = {
    {"GET", "/v1/tenants/{}", .handle = get},
    {"PATCH", "/v1/tenants/{}", .handle = change},
    {"DELETE", "/v1/tenants/{}", .handle = erase},
    {0},
};
