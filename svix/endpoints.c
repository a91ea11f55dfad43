/* Making, reading, changing and deleting endpoints. */
#include "admin/actions.h"
#include "core/emit.h"
#include "core/metadata.h"
#include "delivery/manage.h"
#include "subscriptions/channels.h"
#include "svix/credentials.h"
#include "svix/page.h"
#include "svix/svix.h"
#include "svix/translate.h"
#include "svix/view.h"

#include <string.h>

#define AT(member) offsetof(struct endpoint_in, member)

struct endpoint_in {
    char *url, *description, *uid, *metadata, *secret;
    char **channels;
    json_t *types, *old_types, *headers;
    struct throttle throttle;
    bool disabled;
    int64_t version;
};

static const char *uid_check(const char *text)
{
    return id_parse(ID_SUBSCRIPTION, text) ? "must not look like an endpoint's id" : NULL;
}

static const struct field endpoint_fields[] = {
    {"url", FIELD_TEXT, AT(url), .max = URL_MAX, .flags = FIELD_REQUIRED,
     .about = "say where to send messages"},
    {"description", FIELD_TEXT, AT(description), .max = 1024, .about = "for people to read"},
    {"uid", FIELD_TEXT, AT(uid), .max = 128, .check = uid_check,
     .about = "your own name for it, which paths take in place of its id"},
    {"disabled", FIELD_BOOL, AT(disabled), "false",
     .about = "fail its messages, which can be recovered later"},
    {"eventTypes", FIELD_CUSTOM, AT(types), .custom = &any_json_field,
     .about = "the only types to send, matched exactly", .shape = "string[]"},
    {"filterTypes", FIELD_CUSTOM, AT(old_types), .custom = &any_json_field,
     .about = "the older name of eventTypes", .shape = "string[]"},
    {"channels", FIELD_CUSTOM, AT(channels), .custom = &labels_field,
     .about = "send only the messages that name one of these"},
    THROTTLE_FIELDS(struct endpoint_in),
    {"metadata", FIELD_CUSTOM, AT(metadata), .custom = &metadata_field,
     .about = "strings for your own use"},
    {"secret", FIELD_TEXT, AT(secret), .max = SECRET_TEXT_MAX, .about = "generated if left out"},
    {"headers", FIELD_CUSTOM, AT(headers), .custom = &any_json_field,
     .about = "names and values to send with each request", .shape = "string{}"},
    {"version", FIELD_INTEGER, AT(version), "1", .min = 1, .max = 1, .about = "has no effect"},
    {0},
};

static bool translate_types(const struct translation *translation, const struct endpoint_in *input,
                            struct problem *problem)
{
    const char *name = input->types ? "eventTypes" : "filterTypes";
    json_t *types = input->types ? input->types : input->old_types;
    if (types && json_array_size(types) == 0)
        return problem_set(problem, 422, name, "%s must be an array of types, or null for all.",
                           name);
    size_t index;
    json_t *type;
    json_array_foreach(types, index, type) {
        g_autofree char *text = g_strdup(json_is_string(type) ? json_string_value(type) : "");
        const char *complaint = type_check(g_strstrip(text));
        if (complaint)
            return problem_set(problem, 422, name, "%s[%zu] %s.", name, index, complaint);
    }
    if (translate_covers(translation, "eventTypes") || translate_covers(translation, "filterTypes"))
        json_object_set(translation->to, "types", types ? types : json_null());
    return true;
}

/* The subscription's document, or NULL with a problem. */
static json_t *translate(const struct ask *ask)
{
    const struct endpoint_in *input = ask->input;
    json_auto_t *document = json_object();
    struct translation translation = {ask->document, document, .whole = !ask->recipe->partial};
    if (input->url)
        json_object_set_new(document, "url", json_string(input->url));
    else if (translate_covers(&translation, "url"))
        fields_require(endpoint_fields, input, ask->problem);
    if (ask->problem->status || !translate_types(&translation, input, ask->problem))
        return NULL;

    translate_copy(&translation, "uid", "name");
    translate_copy(&translation, "description", "description");
    translate_copy(&translation, "channels", "channels");
    translate_copy(&translation, "metadata", "metadata");
    translate_throttle(&translation, input->throttle, "rate_limit");
    if (input->secret)
        json_object_set_new(document, "secret", credentials_secret(input->secret));
    if (input->headers)
        json_object_set(document, "headers", input->headers);

    /* One that was paused natively is not disabled, and stays paused. */
    bool was_disabled = ask->endpoint && ask->endpoint->state == SUBSCRIPTION_DISABLED;
    if (translate_covers(&translation, "disabled") && input->disabled != was_disabled)
        json_object_set_new(document, "state",
                            json_string(input->disabled ? "disabled" : "active"));
    return g_steal_pointer(&document);
}

static void write_endpoint(GString *out, const struct subscription *subscription)
{
    emit_open(out, NULL, '{');
    svix_view_endpoint(out, subscription);
    emit_close(out, '}');
}

static void answer_saved(struct ask *ask, int status)
{
    const struct endpoint_in *input = ask->input;
    if (!ask->problem->status)
        write_endpoint(ask_answer(ask, status), ask->endpoint);
    else if (ask->problem->status == 409 && strcmp(ask->problem->field, "name") == 0)
        problem_set(ask->problem, 409, "uid", "Another endpoint of this application has this uid.");
    translate_problem(ask->problem, "name", "uid");
    translate_problem(ask->problem, "types", input->types ? "eventTypes" : "filterTypes");
}

static void create_named(struct ask *ask, const char *uid)
{
    json_auto_t *document = translate(ask);
    if (!document)
        return;
    json_object_set_new(document, "tenant", json_string(ask->application.id));
    json_object_set_new(document, "svix_headers", json_true());
    if (uid)
        json_object_set_new(document, "name", json_string(uid));
    ask->endpoint = action_create_subscription(&ask->operation, document);
    answer_saved(ask, 201);
}

static void create_run(struct ask *ask)
{
    create_named(ask, NULL);
}

static void change_run(struct ask *ask)
{
    json_auto_t *document = translate(ask);
    if (!document)
        return;
    action_change_subscription(&ask->operation, ask->endpoint, document);
    answer_saved(ask, 200);
}

/* A new endpoint is known by the name in the path, so that the same request finds it again. */
static void upsert_run(struct ask *ask)
{
    const char *name = ask->names[1], *uid = ((struct endpoint_in *)ask->input)->uid;
    bool found = ask_find_endpoint(ask, name);
    if (found && !uid && g_strcmp0(ask->endpoint->name, name) == 0)
        json_object_set_new(ask->document, "uid", json_string(name));
    if (found)
        change_run(ask);
    else if (uid_check(name))
        ask_refuse_missing(ask->problem, "endpoint");
    else if (uid && strcmp(uid, name) != 0)
        problem_set(ask->problem, 422, "uid", "A new endpoint's uid must be the one in the path.");
    else
        create_named(ask, name);
}

static void get_run(struct ask *ask)
{
    write_endpoint(ask_answer(ask, 200), ask->endpoint);
}

static void delete_run(struct ask *ask)
{
    manage_delete_in(&ask->operation.journal, ask->endpoint->id);
    ask->operation.answer.status = 204;
}

static void offer(struct page *page, const char *mark, struct span document)
{
    g_autoptr(subscription_t) subscription = subscription_decode(document);
    GString *out = subscription ? page_add(page, mark) : NULL;
    if (out)
        write_endpoint(out, subscription);
}

static void list_run(struct ask *ask)
{
    struct page page = page_begin(ask, ORDER_DESCENDING);
    page_resources(&page, RESOURCE_SUBSCRIPTION, ask->application.id, ID_ENDPOINT, offer);
    page_end(&page);
}

static const struct field list_fields[] = {PAGE_FIELDS, ORDER_FIELD, {0}};

#define ENDPOINT_BODY ASK_BODY(endpoint_fields, struct endpoint_in)

ASK_HANDLER(list, ASK_ON(ON_SEARCHER), list_run, {PART_APPLICATION}, .takes.query = list_fields)
ASK_HANDLER(create, ASK_ON(ON_WRITER), create_run, {PART_APPLICATION}, ENDPOINT_BODY,
            .remembered_as = "endpoint")
ASK_HANDLER(get, ASK_ON(ON_READER), get_run, .path = {PART_APPLICATION, PART_ENDPOINT})
ASK_HANDLER(upsert, ASK_ON(ON_WRITER), upsert_run, {PART_APPLICATION}, ENDPOINT_BODY)
ASK_HANDLER(patch, ASK_ON(ON_WRITER), change_run, {PART_APPLICATION, PART_ENDPOINT}, ENDPOINT_BODY,
            .partial = true)
ASK_HANDLER(destroy, ASK_ON(ON_WRITER), delete_run, .path = {PART_APPLICATION, PART_ENDPOINT})

const struct route svix_endpoint_routes[] = {
    {"GET", "/api/v1/app/{}/endpoint", ASKS(list), .need = NEED_READ, .open_to = TO_PORTAL},
    {"POST", "/api/v1/app/{}/endpoint", ASKS(create), .open_to = TO_PORTAL},
    {"GET", "/api/v1/app/{}/endpoint/{}", ASKS(get), .need = NEED_READ, .open_to = TO_PORTAL},
    {"PUT", "/api/v1/app/{}/endpoint/{}", ASKS(upsert), .open_to = TO_PORTAL},
    {"PATCH", "/api/v1/app/{}/endpoint/{}", ASKS(patch), .open_to = TO_PORTAL},
    {"DELETE", "/api/v1/app/{}/endpoint/{}", ASKS(destroy), .open_to = TO_PORTAL},
    {0},
};
