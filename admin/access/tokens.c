/* Making, listing and revoking tokens, and telling a caller what its own is. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "delivery/access/token.h"
#include "store/document.h"
#include "subscriptions/tenant.h"

static void write_token(GString *out, const struct token *token, const char *secret)
{
    emit_open(out, NULL, '{');
    fields_emit(token_fields, token, FOR_USER, out);
    if (secret)
        emit_text(out, "token", secret);
    emit_close(out, '}');
}

static bool read_token(struct call *call, struct token *token, struct problem *problem)
{
    if (!fields_parse(token_fields, token, call->document, problem))
        return false;
    if (token->grant.portal)
        return problem_set(problem, 422, "portal",
                           "Make a portal link with POST /v1/tenants/{id}/portal-links.");
    if (token->lifetime_ms && token->grant.expires_ms)
        return problem_set(problem, 422, "expires_in", "Give expires_at or expires_in, not both.");
    if (token->lifetime_ms)
        token->grant.expires_ms = call->operation.journal.now_ms + token->lifetime_ms;
    return true;
}

static void create_run(struct operation *operation)
{
    struct problem *problem = &operation->answer.problem;
    g_auto(token_t) token = {0};
    if (!read_token((struct call *)operation, &token, problem))
        return;
    g_autofree char *secret = token_issue(operation->journal.store, &token, operation->actor,
                                          operation->journal.now_ms, problem);
    if (secret)
        write_token(answer_start(&operation->answer, 201), &token, secret);
}

static void create(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, create_run);
    request_add_header(request, "Cache-Control", "no-store");
    call_with_document(call_new(request, engine, &kind, NULL));
}

static bool load(struct operation *operation, struct token *token)
{
    return (token_load(operation->journal.store, ((struct call *)operation)->id, token) &&
            actor_sees(operation->actor, token->grant.tenant)) ||
           problem_set(&operation->answer.problem, 404, NULL,
                       "There is no such token. Give its id, which starts with " ID_TOKEN ".");
}

static void get_run(struct operation *operation)
{
    g_auto(token_t) token = {0};
    if (load(operation, &token))
        write_token(answer_start(&operation->answer, 200), &token, NULL);
}

static void get(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_run);
    call_with_query(call_new(request, engine, &kind, ID_TOKEN), NULL);
}

static void revoke_run(struct operation *operation)
{
    g_auto(token_t) token = {0};
    if (!load(operation, &token))
        return;
    token_revoke(operation->journal.store, token.grant.token);
    operation->answer.status = 204;
}

static void revoke_token(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, revoke_run);
    call_with_query(call_new(request, engine, &kind, ID_TOKEN), NULL);
}

static void list_one(struct call *call, struct span document)
{
    g_auto(token_t) token = {0};
    if (document_decode(token_fields, &token, document))
        write_token(call->operation.answer.body, &token, NULL);
}

static void list_run(struct operation *operation)
{
    call_list((struct call *)operation, RESOURCE_TOKEN, ID_TOKEN, list_one);
}

static const struct field list_fields[] = {
    TENANT_FIELD,
    CURSOR_FIELD(ID_TOKEN),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, list_run);
    call_with_query(call_new(request, engine, &kind, NULL), list_fields);
}

static void whoami_run(struct operation *operation)
{
    const struct actor *actor = operation->actor;
    g_auto(tenant_t) tenant = {0};
    if (actor->tenant)
        tenant_load(operation->journal.store, actor->tenant, &tenant);
    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    emit_id(out, "token", ID_TOKEN, actor->token);
    emit_text(out, "name", actor->name);
    emit_text(out, "scope", scope_names[actor->scope]);
    emit_text(out, "tenant", actor->tenant);
    emit_text(out, "tenant_name", tenant.name);
    emit_bool(out, "portal", actor->portal);
    emit_time(out, "expires_at", actor->expires_ms);
    emit_close(out, '}');
}

static void whoami(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, whoami_run);
    call_with_query(call_new(request, engine, &kind, NULL), NULL);
}

const struct route token_routes[] = {
    {"POST", "/v1/tokens", create, .open_to = TO_TENANT, TAKES(.body = token_fields)},
    {"GET", "/v1/tokens", list, .open_to = TO_TENANT, TAKES(.query = list_fields)},
    {"GET", "/v1/tokens/{}", get, .open_to = TO_TENANT},
    {"DELETE", "/v1/tokens/{}", revoke_token, .open_to = TO_TENANT},
    {"GET", "/v1/whoami", whoami, .need = NEED_TOKEN, .open_to = TO_PORTAL},
    {0},
};
