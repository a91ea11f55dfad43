/* Keeping and reading the catalogue of event types. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/emit.h"
#include "subscriptions/event_type.h"

#include <string.h>

/* A page ends early, with a cursor, at this size. */
enum { PAGE_BYTES = 4 * MIB };

struct listing {
    struct call call;
    bool archived;
};

static void write_type(GString *out, const struct event_type *type)
{
    emit_open(out, NULL, '{');
    event_type_emit(type, out);
    emit_close(out, '}');
}

static struct call *named_call(struct request *request, void *engine,
                               const struct operation_kind *kind)
{
    struct call *call = call_new(request, engine, kind, NULL);
    call->name = g_strdup(request_segment(request));
    return call;
}

static bool load(struct operation *operation, struct event_type *type)
{
    return event_type_load(operation->journal.store, ((struct call *)operation)->name, type) ||
           problem_set(&operation->answer.problem, 404, NULL,
                       "The catalogue has no such type. Letter case counts.");
}

static void save_run(struct operation *operation)
{
    const struct call *call = (struct call *)operation;
    struct problem *problem = &operation->answer.problem;
    g_auto(event_type_t) type = {0};
    if ((!call->name || load(operation, &type)) &&
        event_type_merge(&type, call->document, problem) &&
        event_type_save(operation->journal.store, &type, operation->journal.now_ms, problem))
        write_type(answer_start(&operation->answer, call->name ? 200 : 201), &type);
}

static const struct operation_kind save_kind = CALL_KIND(ON_WRITER, save_run);

static void create(struct request *request, void *engine)
{
    call_with_document(call_new(request, engine, &save_kind, NULL));
}

static void change(struct request *request, void *engine)
{
    call_with_document(named_call(request, engine, &save_kind));
}

static void get_run(struct operation *operation)
{
    g_auto(event_type_t) type = {0};
    if (load(operation, &type))
        write_type(answer_start(&operation->answer, 200), &type);
}

static void get(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_READER, get_run);
    call_with_query(named_call(request, engine, &kind), NULL);
}

static void destroy_run(struct operation *operation)
{
    g_auto(event_type_t) type = {0};
    if (!load(operation, &type))
        return;
    event_type_delete(operation->journal.store, &type);
    operation->answer.status = 204;
}

static void destroy(struct request *request, void *engine)
{
    static const struct operation_kind kind = CALL_KIND(ON_WRITER, destroy_run);
    call_with_query(named_call(request, engine, &kind), NULL);
}

static void list_run(struct operation *operation)
{
    const struct listing *listing = (struct listing *)operation;
    struct store *store = operation->journal.store;
    g_autoptr(GPtrArray) names = event_type_names(store);
    GString *out = answer_start(&operation->answer, 200);
    const char *last = listing->call.cursor_text;
    int64_t left = listing->call.limit;
    bool more = false;
    emit_list_open(out);
    for (guint i = 0; i < names->len; i++) {
        g_auto(event_type_t) type = {0};
        if (g_strcmp0(names->pdata[i], last) <= 0 ||
            !event_type_load(store, names->pdata[i], &type) ||
            (type.archived && !listing->archived))
            continue;
        more = left-- == 0 || out->len >= PAGE_BYTES;
        if (more)
            break;
        write_type(out, &type);
        last = names->pdata[i];
    }
    emit_list_close(out, more ? last : NULL);
}

static const struct field list_fields[] = {
    {"archived", FIELD_BOOL, offsetof(struct listing, archived), .fallback = "false",
     .about = "include the archived types"},
    TEXT_CURSOR_FIELD(TYPE_MAX),
    LIMIT_FIELD,
    {0},
};

static void list(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct listing), ON_SEARCHER, list_run,
                                               .clear = call_clear};
    call_with_query(call_new(request, engine, &kind, NULL), list_fields);
}

const struct route event_type_routes[] = {
    {"POST", "/v1/event-types", create, .open_to = TO_OPERATOR, TAKES(.body = event_type_fields)},
    {"GET", "/v1/event-types", list, .need = NEED_TOKEN, .open_to = TO_PORTAL,
     TAKES(.query = list_fields)},
    {"GET", "/v1/event-types/{}", get, .need = NEED_TOKEN, .open_to = TO_PORTAL},
    {"PATCH", "/v1/event-types/{}", change, .open_to = TO_OPERATOR,
     TAKES(.body = event_type_fields)},
    {"DELETE", "/v1/event-types/{}", destroy, .open_to = TO_OPERATOR},
    {0},
};
