/* Applying a configuration, and writing out the one in force. */
#include "admin/admin.h"
#include "admin/configuration/picture.h"
#include "admin/configuration/references.h"
#include "core/emit.h"
#include "core/json.h"

struct application {
    struct operation operation;
    struct plan_options options;
    struct span body; /* the request's */
};

static const struct field apply_fields[] = {
    {"dry_run", FIELD_BOOL, offsetof(struct plan_options, dry_run), "false",
     .about = "only say what would change"},
    {"prune", FIELD_BOOL, offsetof(struct plan_options, prune), "false",
     .about = "delete what this configuration made earlier and no longer lists"},
    {"adopt", FIELD_BOOL, offsetof(struct plan_options, adopt), "false",
     .about = "take over what it lists and did not make"},
    {"file", FIELD_TEXT, offsetof(struct plan_options, file), .max = PATH_MAX,
     .about = "the path that it was read from, which names it if it has no name"},
    {0},
};

static bool check_syntax(struct span body, struct problem *problem)
{
    if (json_is_valid(body) && body.data[0] == '{')
        return true;
    problem_set(problem, 400, NULL, "Send the configuration as a JSON object.");
    /* This says more, if it can. */
    json_decref(json_parse_document(body, NULL, NULL, problem));
    return false;
}

static void apply_run(struct operation *operation)
{
    const struct application *self = (struct application *)operation;
    if (!check_syntax(self->body, &operation->answer.problem))
        return;
    struct plan plan = {operation, .options = self->options};
    plan_make(&plan, self->body);
    if (!plan.mistakes->len && !plan.options.dry_run)
        plan_carry_out(&plan);
    if (!operation->answer.problem.status)
        plan_report(&plan, &operation->answer);
    plan_clear(&plan);
}

static void apply_clear(struct operation *operation)
{
    fields_clear(apply_fields, &((struct application *)operation)->options);
}

static void apply(struct request *request, void *engine)
{
    static const struct operation_kind kinds[] = {
        {sizeof(struct application), ON_WRITER, apply_run, .clear = apply_clear},
        {sizeof(struct application), ON_SEARCHER, apply_run, .clear = apply_clear},
    };
    struct plan_options options = {0};
    struct problem problem = {0};
    bool valid = request_query(request, apply_fields, &options, &problem);
    struct application *self =
        operation_new(engine, &kinds[options.dry_run], request_answer, request);
    self->options = options;
    self->body = span_trim(request_body(request));
    self->operation.answer.problem = problem;
    operation_submit_if(&self->operation, valid);
}

struct dump {
    struct operation operation;
    bool secrets;
    char *tenant;
    const struct section *section; /* the one being written, and its defaults */
    json_t *blank;
};

static const struct field dump_fields[] = {
    {"secrets", FIELD_BOOL, offsetof(struct dump, secrets), "false",
     .about = "give secrets, and not masks"},
    {"tenant", FIELD_TEXT, offsetof(struct dump, tenant), .max = TENANT_MAX,
     .check = tenant_or_all_check, .about = "only what this tenant has"},
    {0},
};

static void dump_resource(void *context, const struct resource *resource)
{
    struct dump *dump = context;
    struct operation *operation = context;
    const struct section *section = dump->section;
    void *value = section_decode(section, operation->engine, resource->document);
    if (!value) {
        problem_set(&operation->answer.problem, 500, NULL, "A stored %s cannot be read.",
                    section->noun);
        return;
    }
    json_auto_t *picture = picture_take(section, value, dump->secrets ? FOR_STORE : FOR_USER);
    section->free(value);
    references_name(operation->journal.store, NULL, picture);
    char id[ID_TEXT_SIZE];
    if (!picture_text(picture, section->key))
        json_object_set_new(picture, section->key,
                            json_string(id_format(section->prefix, resource->id, id)));
    /* Unlike a mask, this works on another gateway too, which generates one. */
    if (section == &subscription_section && !dump->secrets)
        json_object_del(picture, "secret");
    picture_emit(operation->answer.body, section, picture, dump->blank);
}

static void dump_run(struct operation *operation)
{
    struct dump *dump = (struct dump *)operation;
    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        const struct section *section = dump->section = sections[i];
        void *value = section->blank(operation->engine);
        dump->blank = picture_take(section, value, FOR_STORE);
        section->free(value);
        emit_open(out, section->name, '[');
        store_visit_resources(operation->journal.store, section->resource, dump->tenant, 0, INT_MAX,
                              dump_resource, dump);
        emit_close(out, ']');
        json_decref(dump->blank);
    }
    emit_close(out, '}');
}

static void dump_clear(struct operation *operation)
{
    fields_clear(dump_fields, operation);
}

static void dump(struct request *request, void *engine)
{
    static const struct operation_kind kind = {sizeof(struct dump), ON_SEARCHER, dump_run,
                                               .clear = dump_clear};
    struct operation *operation = operation_new(engine, &kind, request_answer, request);
    operation_submit_if(operation,
                        request_query(request, dump_fields, operation, &operation->answer.problem));
}

const struct route configuration_routes[] = {
    {"POST", "/v1/configuration", apply, .body = BODY_BATCH, TAKES(.query = apply_fields)},
    {"GET", "/v1/configuration", .handle = dump, TAKES(.query = dump_fields)},
    {0},
};
