/* Making, reading, changing and deleting subscriptions. */
#include "admin/actions.h"
#include "admin/admin.h"
#include "admin/call.h"
#include "admin/explain.h"
#include "admin/preview.h"
#include "core/emit.h"
#include "core/json.h"
#include "delivery/manage.h"
#include "subscriptions/rotation.h"

static void write_subscription(GString *out, const struct subscription *subscription,
                               bool with_secret)
{
    emit_open(out, NULL, '{');
    subscription_emit(subscription, out);
    if (with_secret)
        emit_text(out, "secret", subscription->secret.text);
    emit_close(out, '}');
}

static void call_with_subscription(struct call *call)
{
    static const char *const scripts[] = {SUBSCRIPTION_SCRIPTS, NULL};
    struct request *request = call->operation.caller;
    struct problem *problem = &call->operation.answer.problem;
    if (span_trim(request_body(request)).size == 0)
        problem_set(
            problem, 400, NULL,
            "The body is empty; send a JSON object. A new subscription of {} is a pull queue.");
    else if (request_query(request, NULL, NULL, problem))
        call->document = json_parse_quoting(request_body(request), scripts, problem);
    operation_submit_if(&call->operation, call->document != NULL);
}

static void create_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = action_create_subscription(operation, call->document);
    if (subscription)
        write_subscription(answer_start(&operation->answer, 201), subscription, true);
}

static void create(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, create_run);
    call_with_subscription(call_new(request, engine, &kind, NULL));
}

static void change_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, call->id);
    if (subscription && action_change_subscription(operation, subscription, call->document))
        write_subscription(answer_start(&operation->answer, 200), subscription, false);
}

static void change(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, change_run);
    call_with_subscription(call_new(request, engine, &kind, ID_SUBSCRIPTION));
}

static void get_run(struct operation *operation)
{
    g_autoptr(subscription_t) subscription =
        operation_subscription(operation, ((struct call *)operation)->id);
    if (subscription)
        write_subscription(answer_start(&operation->answer, 200), subscription, false);
}

static void get(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_run);
    call_with_query(call_new(request, engine, &kind, ID_SUBSCRIPTION), NULL);
}

static void list_one(struct call *call, struct span document)
{
    g_autoptr(subscription_t) subscription = subscription_decode(document);
    if (subscription)
        write_subscription(call->operation.answer.body, subscription, false);
}

static void list_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    if (!call->name) {
        call_list(call, RESOURCE_SUBSCRIPTION, ID_SUBSCRIPTION, list_one);
        return;
    }
    struct store *store = operation->journal.store;
    const char *tenant = call->search.tenant ? call->search.tenant : DEFAULT_TENANT;
    g_autoptr(subscription_t) named = subscription_load(
        store, store_find_resource(store, RESOURCE_SUBSCRIPTION, tenant, call->name));
    GString *out = answer_start(&operation->answer, 200);
    emit_list_open(out);
    if (named)
        write_subscription(out, named, false);
    emit_list_close(out, NULL);
}

static const struct field list_fields[] = {
    TENANT_FIELD,
    {"name", FIELD_TEXT, CALL_AT(name), .max = 128,
     .about = "only the one with this name, in `tenant` or else in `default`"},
    CURSOR_FIELD(ID_SUBSCRIPTION),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_SEARCHER, list_run);
    call_with_query(call_new(request, engine, &kind, NULL), list_fields);
}

static void destroy(struct request *request, void *engine)
{
    struct problem problem;
    if (request_query(request, NULL, NULL, &problem))
        manage_delete(engine, request_id(request, ID_SUBSCRIPTION), request_answer, request);
    else
        request_refuse(request, &problem);
}

static void answer_with_secret(struct operation *operation, const struct subscription *subscription)
{
    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "secret", subscription->secret.text);
    if (subscription->secret.public_key)
        emit_text(out, "public_key", subscription->secret.public_key);
    emit_close(out, '}');
}

static void secret_run(struct operation *operation)
{
    g_autoptr(subscription_t) subscription =
        operation_subscription(operation, ((struct call *)operation)->id);
    if (subscription)
        answer_with_secret(operation, subscription);
}

static void get_secret(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, secret_run);
    call_with_query(call_new(request, engine, &kind, ID_SUBSCRIPTION), NULL);
}

static void rotate_run(struct operation *operation)
{
    struct call *call = (struct call *)operation;
    g_autoptr(subscription_t) subscription = operation_subscription(operation, call->id);
    if (subscription && action_rotate(operation, subscription, call->document))
        answer_with_secret(operation, subscription);
}

static void rotate(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, rotate_run);
    call_with_document(call_new(request, engine, &kind, ID_SUBSCRIPTION));
}

const struct route subscription_routes[] = {
    {"POST", "/v1/subscriptions", create, .open_to = TO_PORTAL, TAKES(.body = subscription_fields)},
    {"GET", "/v1/subscriptions", list, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = list_fields)},
    {"GET", "/v1/subscriptions/{}", get, .need = NEED_READ, .open_to = TO_PORTAL},
    {"PATCH", "/v1/subscriptions/{}", change, .open_to = TO_PORTAL,
     TAKES(.body = subscription_fields)},
    {"DELETE", "/v1/subscriptions/{}", destroy, .open_to = TO_PORTAL},
    {"GET", "/v1/subscriptions/{}/secret", get_secret, .open_to = TO_PORTAL},
    {"POST", "/v1/subscriptions/{}/secret/rotate", rotate, .open_to = TO_PORTAL,
     TAKES(.body = rotation_fields)},
    {"POST", "/v1/subscriptions/preview", preview_subscription, .body = BODY_BATCH,
     .need = NEED_READ, .open_to = TO_PORTAL, TAKES(.body = preview_fields)},
    {"GET", "/v1/events/{}/explain", explain_event, .need = NEED_READ, .open_to = TO_PORTAL,
     TAKES(.query = explain_fields)},
    {0},
};
