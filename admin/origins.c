/* Making, reading, changing and deleting sources and schedules. */
#include "admin/admin.h"
#include "admin/call.h"
#include "core/crypto.h"
#include "core/emit.h"
#include "core/json.h"
#include "delivery/origins/schedule.h"
#include "delivery/origins/source.h"
#include "subscriptions/tenant.h"

#include <string.h>

struct origin_call {
    struct call call;
    const struct origin_kind *kind;
    struct origin *saved;
    int64_t listed; /* how many a list has come across */
};

#define ORIGIN_CALL_KIND(place, ...)                                                               \
    {                                                                                              \
        sizeof(struct origin_call), place, __VA_ARGS__, .clear = clear                             \
    }

static void clear(struct operation *operation)
{
    origin_free(((struct origin_call *)operation)->saved);
    call_clear(operation);
}

static struct call *begin(struct request *request, struct engine *engine,
                          const struct operation_kind *operation, const struct origin_kind *kind)
{
    struct call *call = call_new(request, engine, operation, kind->prefix);
    ((struct origin_call *)call)->kind = kind;
    return call;
}

static void write_origin(GString *out, const struct origin *origin)
{
    emit_open(out, NULL, '{');
    fields_emit(origin->kind->fields, origin, FOR_USER, out);
    emit_close(out, '}');
}

/* The one that the path names, or NULL with a 404. */
static struct origin *load(struct operation *operation)
{
    const struct origin_call *self = (struct origin_call *)operation;
    struct origin *origin =
        origin_load(operation->engine, self->kind, operation->journal.store, self->call.id);
    if (origin && !actor_sees(operation->actor, origin->tenant))
        g_clear_pointer(&origin, origin_free);
    if (!origin)
        problem_set(&operation->answer.problem, 404, NULL,
                    "There is no such %s. Give its id, which starts with %s.", self->kind->noun,
                    self->kind->prefix);
    return origin;
}

static bool check_identity(struct store *store, const struct origin *origin,
                           const struct origin *before, struct problem *problem)
{
    const struct origin_kind *kind = origin->kind;
    if (!origin->name || (before && g_strcmp0(before->name, origin->name) == 0))
        return true;
    int64_t holder = store_find_resource(store, kind->resource,
                                         kind->global_names ? NULL : origin->tenant, origin->name);
    char text[ID_TEXT_SIZE];
    return !holder ||
           problem_set(problem, 409, "name", "The %s %s has this name already; choose another.",
                       kind->noun, id_format(kind->prefix, holder, text));
}

/* Where names are shared, a tenant that chose its own could probe for others' or take them. */
static void make_name_private(struct origin *origin)
{
    enum { CHOSEN_BYTES = 47, RANDOM_DIGITS = 16 };
    g_autofree char *chosen = origin->name;
    g_autofree char *random = random_token("");
    origin->name = g_strdup_printf("%.*s-%.*s", CHOSEN_BYTES, chosen, RANDOM_DIGITS, random);
}

static bool confine(const struct operation *operation, struct origin *origin,
                    const struct origin *before, struct problem *problem)
{
    const struct actor *actor = operation->actor;
    if (actor_tenant(actor) && origin->kind->global_names &&
        (!before || strcmp(before->name, origin->name) != 0))
        make_name_private(origin);
    return before || tenant_may_add(operation->journal.store, actor, origin->tenant,
                                    origin->kind->resource, problem);
}

/* Applies the request's document to `origin`, which it takes, and stores the result. */
static void save(struct operation *operation, struct origin *origin, const struct origin *before)
{
    struct origin_call *self = (struct origin_call *)operation;
    const struct journal *journal = &operation->journal;
    struct problem *problem = &operation->answer.problem;
    self->saved = origin;
    if (actor_tenant(operation->actor)) {
        g_free(origin->tenant);
        origin->tenant = g_strdup(operation->actor->tenant);
    }
    if (!origin_merge(origin, before, self->call.document, journal->now_ms, problem) ||
        !confine(operation, origin, before, problem) ||
        !schedule_check_catalogue(journal->store, origin, before, problem) ||
        !check_identity(journal->store, origin, before, problem))
        return;
    if (!before) {
        origin->id = store_new_id(journal->store);
        origin->created_ms = journal->now_ms;
    }
    origin_save(origin, journal->store);
    write_origin(answer_start(&operation->answer, before ? 200 : 201), origin);
}

/* Puts the verbatim member, which the tree lacks, back as a string that holds its JSON. */
static bool restore_verbatim(json_t *document, const char *name, struct span text,
                             struct problem *problem)
{
    const char *key;
    json_t *value;
    json_object_foreach(document, key, value) {
        if (g_ascii_strcasecmp(key, name) == 0)
            return problem_set(problem, 422, name, "Write \"%s\" once, in plain lower case.", name);
    }
    if (text.data)
        json_object_set_new(document, name,
                            text.data[0] == 'n' ? json_null() : json_stringn(text.data, text.size));
    return true;
}

static void submit_document(struct call *call)
{
    const char *verbatim = ((struct origin_call *)call)->kind->verbatim;
    const struct request *request = call->operation.caller;
    struct problem *problem = &call->operation.answer.problem;
    struct span text = {0};
    if (request_query(request, NULL, NULL, problem))
        call->document = json_parse_document(request_body(request), verbatim, &text, problem);
    operation_submit_if(
        &call->operation,
        call->document && (!verbatim || restore_verbatim(call->document, verbatim, text, problem)));
}

static void create_run(struct operation *operation)
{
    save(operation, origin_new(operation->engine, ((struct origin_call *)operation)->kind), NULL);
}

static void create(struct request *request, void *engine, const struct origin_kind *of)
{
    static const struct operation_kind kind = ORIGIN_CALL_KIND(ON_WRITER, create_run);
    submit_document(begin(request, engine, &kind, of));
}

static void change_run(struct operation *operation)
{
    g_autoptr(origin_t) before = load(operation);
    struct origin *origin = before ? load(operation) : NULL;
    if (origin)
        save(operation, origin, before);
}

static void change(struct request *request, void *engine, const struct origin_kind *of)
{
    static const struct operation_kind kind = ORIGIN_CALL_KIND(ON_WRITER, change_run);
    submit_document(begin(request, engine, &kind, of));
}

static void get_run(struct operation *operation)
{
    g_autoptr(origin_t) origin = load(operation);
    if (origin)
        write_origin(answer_start(&operation->answer, 200), origin);
}

static void get(struct request *request, void *engine, const struct origin_kind *of)
{
    static const struct operation_kind kind = ORIGIN_CALL_KIND(ON_READER, get_run);
    call_with_query(begin(request, engine, &kind, of), NULL);
}

static void list_one(void *context, const struct resource *resource)
{
    struct origin_call *self = context;
    struct operation *operation = context;
    if (++self->listed > self->call.limit)
        return;
    self->call.cursor = resource->id;
    g_autoptr(origin_t) origin = origin_decode(operation->engine, self->kind, resource->document);
    if (origin)
        write_origin(operation->answer.body, origin);
}

static void list_named(struct origin_call *self, struct store *store)
{
    const char *tenant = self->call.search.tenant;
    if (!tenant && !self->kind->global_names)
        tenant = DEFAULT_TENANT;
    g_autoptr(origin_t) origin =
        origin_load(self->call.operation.engine, self->kind, store,
                    store_find_resource(store, self->kind->resource, tenant, self->call.name));
    if (origin)
        write_origin(self->call.operation.answer.body, origin);
}

static void list_run(struct operation *operation)
{
    struct origin_call *self = (struct origin_call *)operation;
    const struct call *call = &self->call;
    GString *out = answer_start(&operation->answer, 200);
    emit_list_open(out);
    if (call->name)
        list_named(self, operation->journal.store);
    else
        store_visit_resources(operation->journal.store, self->kind->resource, call->search.tenant,
                              call->cursor, (size_t)call->limit + 1, list_one, self);
    char next[ID_TEXT_SIZE];
    emit_list_close(
        out, self->listed > call->limit ? id_format(self->kind->prefix, call->cursor, next) : NULL);
}

/* clang-format off */
#define LIST_FIELDS(id_prefix)                                                                     \
    {"tenant", FIELD_TEXT, CALL_AT(search.tenant), .max = TENANT_MAX, .check = tenant_check,       \
     .about = "only this tenant's"},                                                               \
    {"name", FIELD_TEXT, CALL_AT(name), .max = 128, .about = "only the one with this name"},       \
    CURSOR_FIELD(id_prefix), LIMIT_FIELD
/* clang-format on */

static const struct field source_list_fields[] = {LIST_FIELDS(ID_SOURCE), {0}};
static const struct field schedule_list_fields[] = {LIST_FIELDS(ID_SCHEDULE), {0}};

static void list(struct request *request, void *engine, const struct origin_kind *of)
{
    static const struct operation_kind kind = ORIGIN_CALL_KIND(ON_SEARCHER, list_run);
    call_with_query(begin(request, engine, &kind, of),
                    of == &source_kind ? source_list_fields : schedule_list_fields);
}

static void destroy_run(struct operation *operation)
{
    g_autoptr(origin_t) origin = load(operation);
    if (!origin)
        return;
    store_delete_resource(operation->journal.store, origin->id);
    operation->answer.status = 204;
}

static void destroy(struct request *request, void *engine, const struct origin_kind *of)
{
    static const struct operation_kind kind = ORIGIN_CALL_KIND(ON_WRITER, destroy_run);
    call_with_query(begin(request, engine, &kind, of), NULL);
}

/* Defines the route handlers verb_source and verb_schedule. */
#define HANDLER(verb, noun)                                                                        \
    static void verb##_##noun(struct request *request, void *engine)                               \
    {                                                                                              \
        verb(request, engine, &noun##_kind);                                                       \
    }
#define HANDLERS(verb) HANDLER(verb, source) HANDLER(verb, schedule)

HANDLERS(create)
HANDLERS(list)
HANDLERS(get)
HANDLERS(change)
HANDLERS(destroy)

const struct route origin_routes[] = {
    {"POST", "/v1/sources", create_source, .open_to = TO_TENANT, TAKES(.body = source_fields)},
    {"GET", "/v1/sources", list_source, .need = NEED_READ, .open_to = TO_TENANT,
     TAKES(.query = source_list_fields)},
    {"GET", "/v1/sources/{}", get_source, .need = NEED_READ, .open_to = TO_TENANT},
    {"PATCH", "/v1/sources/{}", change_source, .open_to = TO_TENANT, TAKES(.body = source_fields)},
    {"DELETE", "/v1/sources/{}", destroy_source, .open_to = TO_TENANT},
    {"POST", "/v1/schedules", create_schedule, .open_to = TO_TENANT,
     TAKES(.body = schedule_fields)},
    {"GET", "/v1/schedules", list_schedule, .need = NEED_READ, .open_to = TO_TENANT,
     TAKES(.query = schedule_list_fields)},
    {"GET", "/v1/schedules/{}", get_schedule, .need = NEED_READ, .open_to = TO_TENANT},
    {"PATCH", "/v1/schedules/{}", change_schedule, .open_to = TO_TENANT,
     TAKES(.body = schedule_fields)},
    {"DELETE", "/v1/schedules/{}", destroy_schedule, .open_to = TO_TENANT},
    {0},
};
