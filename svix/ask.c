#include "svix/ask.h"

#include "admin/actions.h"
#include "core/json.h"
#include "delivery/tasks.h"
#include "store/search.h"
#include "svix/replies.h"
#include "svix/translate.h"

#include <string.h>

enum { LOOK_UP_EFFORT = 100000 };

GString *ask_answer(struct ask *ask, int status)
{
    return answer_start(&ask->operation.answer, status);
}

bool ask_refuse_missing(struct problem *problem, const char *what)
{
    return problem_set(problem, 404, NULL, "There is no such %s.", what);
}

bool ask_find_application(struct ask *ask, const char *name)
{
    return tenant_find(ask->store, name, &ask->application) &&
           actor_sees(ask->operation.actor, ask->application.id);
}

static bool keep_event(void *slot, struct event *event)
{
    *(struct event **)slot = event_ref(event);
    return false;
}

static struct event *newest_event(struct store *store, struct search search)
{
    struct event *event = NULL;
    search_events(store, &search, 0, 1, LOOK_UP_EFFORT, keep_event, &event);
    return event;
}

/* Publishing natively makes no record of a tenant, and an erased one's events take a while to go.
 */
static bool find_publisher(struct ask *ask, char *name)
{
    if (ask_find_application(ask, name))
        return true;
    if (ask->application.number || !actor_sees(ask->operation.actor, name))
        return false;
    g_autoptr(event_t) event = newest_event(ask->store, (struct search){.tenant = name});
    return event && !tasks_are_erasing(ask->store, name);
}

bool ask_find_endpoint(struct ask *ask, const char *name)
{
    const char *tenant = ask->application.id;
    int64_t id = store_find_resource(ask->store, RESOURCE_SUBSCRIPTION, tenant, name);
    g_autoptr(subscription_t) found =
        subscription_load(ask->store, id ? id : id_parse(ID_SUBSCRIPTION, name));
    if (found && strcmp(found->tenant, tenant) == 0)
        ask->endpoint = g_steal_pointer(&found);
    return ask->endpoint != NULL;
}

struct subscription *ask_own_endpoint(const struct ask *ask, int64_t id)
{
    g_autoptr(subscription_t) found = registry_get(ask->operation.journal.registry, id);
    return found && strcmp(found->tenant, ask->application.id) == 0 ? g_steal_pointer(&found)
                                                                    : NULL;
}

static bool find_message(struct ask *ask, char *name)
{
    char *tenant = ask->application.id;
    g_autoptr(event_t) found = store_get_event(ask->store, id_parse(ID_EVENT, name), false);
    ask->message = found && strcmp(found->tenant, tenant) == 0
                       ? g_steal_pointer(&found)
                       : newest_event(ask->store, (struct search){.tenant = tenant, .key = name});
    return ask->message != NULL;
}

static bool find_part(struct ask *ask, enum part part, char *name)
{
    switch (part) {
    case PART_APPLICATION:
        return ask_find_application(ask, name) || ask_refuse_missing(ask->problem, "application");
    case PART_PUBLISHER:
        return find_publisher(ask, name) || ask_refuse_missing(ask->problem, "application");
    case PART_ENDPOINT:
        return ask_find_endpoint(ask, name) || ask_refuse_missing(ask->problem, "endpoint");
    case PART_MESSAGE:
        return find_message(ask, name) || ask_refuse_missing(ask->problem, "message");
    default:
        return true;
    }
}

void ask_run(struct operation *operation)
{
    struct ask *ask = (struct ask *)operation;
    ask->store = operation->journal.store;
    if (ask->reply_key && reply_recall(ask))
        return;
    for (size_t i = 0; i < ASK_NAMES_MAX; i++)
        if (!find_part(ask, ask->recipe->path[i], ask->names[i]))
            return;
    ask->recipe->run(ask);
    if (ask->reply_key && !ask->problem->status)
        reply_remember(ask);
}

static bool read_body(struct ask *ask, const struct request *request)
{
    const struct recipe *recipe = ask->recipe;
    ask->input = g_malloc0(recipe->input_size);
    ask->document = json_parse_document(request_body(request), NULL, NULL, ask->problem);
    if (!ask->document)
        return false;

    /* Svix writes "no description" as an empty one. */
    if (g_strcmp0(json_string_value(json_object_get(ask->document, "description")), "") == 0)
        json_object_set(ask->document, "description", json_null());
    fields_init(recipe->takes.body, ask->input);
    return fields_merge(recipe->takes.body, ask->input, ask->document, FOR_USER, ask->problem) &&
           (recipe->partial || fields_require(recipe->takes.body, ask->input, ask->problem));
}

char *ask_name_in(const struct request *request, size_t segment)
{
    return g_strstrip(g_utf8_make_valid(request_segment_at(request, segment), -1));
}

void ask_submit(struct request *request, struct engine *engine, const struct recipe *recipe)
{
    struct ask *ask = operation_new(engine, &recipe->kind, request_answer, request);
    ask->recipe = recipe;
    ask->problem = &ask->operation.answer.problem;
    for (size_t i = 0; i < ASK_NAMES_MAX; i++)
        ask->names[i] = ask_name_in(request, i);
    if (recipe->remembered_as)
        reply_identify(ask, request);
    bool valid = request_lax_query(request, recipe->takes.query, &ask->query, ask->problem) ||
                 translate_place(ask->problem, "query");
    valid = valid && (!recipe->takes.body || read_body(ask, request));
    if (recipe->tests) {
        ask->message = event_new();
        action_submit_test(&ask->operation, &ask->message, valid);
    } else {
        operation_submit_if(&ask->operation, valid);
    }
}

void ask_clear(struct operation *operation)
{
    struct ask *ask = (struct ask *)operation;
    for (size_t i = 0; i < ASK_NAMES_MAX; i++)
        g_free(ask->names[i]);
    if (ask->recipe->takes.query)
        fields_clear(ask->recipe->takes.query, &ask->query);
    if (ask->input)
        fields_clear(ask->recipe->takes.body, ask->input);
    g_free(ask->input);
    json_decref(ask->document);
    g_free(ask->reply_key);
    g_free(ask->fingerprint);
    tenant_clear(&ask->application);
    subscription_unref(ask->endpoint);
    event_unref(ask->message);
}
