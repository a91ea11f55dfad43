/* Receiving other services' webhooks. */
#include "core/emit.h"
#include "delivery/admission.h"
#include "delivery/intake.h"
#include "delivery/origins/labels.h"
#include "delivery/origins/verify.h"
#include "gateway/draft.h"
#include "gateway/gateway.h"

#define NO_SUCH_SOURCE "There is no source with this name. Letter case counts."

enum { SSL_CHECK_BYTES_MAX = 256, TOKEN_BYTES_MAX = 1024 };

struct reception {
    struct operation operation;
    struct event *event;
    int64_t source;
    char *name;
    bool silent;
};

static void reception_run(struct operation *operation)
{
    struct reception *reception = (struct reception *)operation;
    struct problem *problem = &operation->answer.problem;
    /* It may have gone since it verified this, and with it a tenant that must stay erased. */
    if (store_find_resource(operation->journal.store, RESOURCE_SOURCE, reception->event->tenant,
                            reception->name) != reception->source) {
        problem_set(problem, 404, NULL, NO_SUCH_SOURCE);
        return;
    }
    bool repeat = false;
    size_t conflict = 0;
    if (!intake_publish(&operation->journal, &reception->event, 1, &repeat, &conflict, problem))
        return;

    /* Some senders take no other status. They are not told who subscribes. */
    operation->answer.status = 200;
    if (reception->silent)
        return;
    GString *out = answer_start(&operation->answer, 200);
    emit_open(out, NULL, '{');
    emit_id(out, "id", ID_EVENT, reception->event->id);
    emit_bool(out, "duplicate", repeat);
    emit_close(out, '}');
}

static void reception_clear(struct operation *operation)
{
    struct reception *reception = (struct reception *)operation;
    event_unref(reception->event);
    g_free(reception->name);
}

static const char *header_of(const void *request, const char *name)
{
    return request_header(request, name);
}

static const struct field token_parameter[] = {
    {"token", FIELD_TEXT, 0, .max = TOKEN_BYTES_MAX,
     .about = "with provider `token`: the secret, if no header can carry it"},
    {0}};

static bool check_token(const struct request *request, const struct source *source,
                        struct problem *problem)
{
    const char *header = request_header(request, source_scheme(source).signature_header);
    g_autofree char *parameter = NULL;
    /* The rest of a query is the sender's own business. */
    struct problem ignored;
    request_query(request, token_parameter, (void *)&parameter, &ignored);
    return verify_token(source, parameter ? parameter : header, clock_wall_ms(), problem);
}

/* Refuses what it can before the body is read. */
static bool check_head(const struct request *request, void *engine, struct problem *problem)
{
    const struct source *source = source_named(engine, request_segment(request));
    if (!source)
        return problem_set(problem, 404, NULL, NO_SUCH_SOURCE);
    return source->provider != PROVIDER_TOKEN || check_token(request, source, problem);
}

static bool field_is(struct webhook *webhook, const char *path, const char *wanted)
{
    g_autofree char *value = webhook_field(webhook, path);
    return g_strcmp0(value, wanted) == 0;
}

/* Slack tests the certificate of a slash command's URL with a request that may be unsigned. */
static bool answer_ssl_check(struct webhook *webhook, struct answer *answer)
{
    if (webhook->body.size > SSL_CHECK_BYTES_MAX || !field_is(webhook, "ssl_check", "1"))
        return false;
    answer->status = 200;
    return true;
}

static bool answer_challenge(struct webhook *webhook, struct answer *answer)
{
    if (!field_is(webhook, "type", "url_verification"))
        return false;
    g_autofree char *challenge = webhook_field(webhook, "challenge");
    GString *out = answer_start(answer, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "challenge", challenge);
    emit_close(out, '}');
    return true;
}

/* Whether the webhook is to become an event. If not, `answer` is complete. */
static bool is_event(const struct source *source, struct webhook *webhook, struct answer *answer)
{
    bool slack = source->provider == PROVIDER_SLACK;
    if (slack && answer_ssl_check(webhook, answer))
        return false;
    if (source->provider != PROVIDER_TOKEN &&
        !verify_signature(source, webhook, clock_wall_ms(), &answer->problem))
        return false;
    return !slack || !answer_challenge(webhook, answer);
}

static bool copy_header(const struct webhook *webhook, const char *name, struct draft *draft,
                        struct problem *problem)
{
    const char *value = webhook_header(webhook, name);
    return !value || fields_set(draft_header_fields, draft, name, value, problem);
}

/* Takes the request's body. NULL with a problem. */
static struct event *make_event(struct request *request, const struct source *source,
                                struct webhook *webhook, struct problem *problem)
{
    struct draft draft = {label_type(source, webhook), g_strdup(source->origin.tenant),
                          .key = label_key(source, webhook)};
    g_autofree char *identity = label_identity(source, webhook);
    struct event *event = NULL;
    draft_read_trace(&draft, request);
    if (copy_header(webhook, "Content-Type", &draft, problem) &&
        copy_header(webhook, "Postern-Hops", &draft, problem)) {
        size_t size = 0;
        char *payload = request_take_body(request, &size);
        event = draft_finish(&draft, payload, size, clock_wall_ms(), problem);
    }
    draft_clear(&draft);
    /* With no fingerprint, a redelivery is a repeat even if its bytes differ. */
    if (event)
        event->idempotency_key = g_steal_pointer(&identity);
    return event;
}

static void receive(struct request *request, void *context)
{
    static const struct operation_kind kind = {sizeof(struct reception), ON_WRITER, reception_run,
                                               .clear = reception_clear};
    struct engine *engine = context;
    struct reception *reception = operation_new(engine, &kind, request_answer, request);
    struct answer *answer = &reception->operation.answer;
    struct webhook webhook = {header_of, request, .body = request_body(request)};

    /* The source may have changed while the body was coming. */
    const struct source *source = source_named(engine, request_segment(request));
    if (check_head(request, engine, &answer->problem) && is_event(source, &webhook, answer)) {
        reception->source = source->origin.id;
        reception->name = g_strdup(source->origin.name);
        reception->silent = providers[source->provider].silent;
        reception->event = make_event(request, source, &webhook, &answer->problem);
    }
    webhook_clear(&webhook);

    if (reception->event)
        admission_submit(engine->admission, &reception->operation, &reception->event, 1);
    else
        operation_submit_if(&reception->operation, false);
}

const struct route receive_routes[] = {
    {"POST", SOURCE_PATH "{}", receive, BODY_PAYLOAD, .authorize = check_head,
     TAKES(.query = token_parameter)},
    {0},
};
