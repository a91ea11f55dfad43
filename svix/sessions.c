/* Letting people into the portal and out again, and saying that the gateway is up. */
#include "admin/access/portal.h"
#include "core/emit.h"
#include "delivery/access/token.h"
#include "delivery/admission.h"
#include "subscriptions/channels.h"
#include "svix/applications.h"
#include "svix/ask.h"
#include "svix/svix.h"
#include "svix/translate.h"

#define AT(member) offsetof(struct access_in, member)

struct access_in {
    json_t *application, *flags;
    char **capabilities;
    int64_t expiry_s;
    bool read_only;
};

static const struct field access_fields[] = {
    {"application", FIELD_CUSTOM, AT(application), .custom = &any_json_field,
     .about = "the application to make, if the one in the path does not exist",
     .shape = "SvixApplicationInput"},
    {"expiry", FIELD_INTEGER, AT(expiry_s), "604800", .min = 1,
     .max = PORTAL_LIFETIME_MAX_MS / SECOND_MS, .about = "in seconds"},
    {"readOnly", FIELD_BOOL, AT(read_only), "false",
     .about = "the link may look, but change nothing"},
    {"capabilities", FIELD_CUSTOM, AT(capabilities), .custom = &labels_field,
     .about = "ViewBase alone, or with at least ManageEndpoint and CreateAttempts"},
    {"featureFlags", FIELD_CUSTOM, AT(flags), .custom = &any_json_field,
     .about = "has no effect, as no event type is hidden", .shape = "string[]"},
    {"sessionId", FIELD_CUSTOM, 0, .custom = &unsupported_field},
    {0},
};

/* A link may look or may do everything. It must not do more than was asked for. */
static bool read_capabilities(struct access_in *input, struct problem *problem)
{
    const char *const *named = (const char *const *)input->capabilities;
    if (!named ||
        (g_strv_contains(named, "ManageEndpoint") && g_strv_contains(named, "CreateAttempts")))
        return true;
    input->read_only = true;
    return g_strv_equal(named, (const char *[]){"ViewBase", NULL}) ||
           problem_set(problem, 422, "capabilities",
                       "capabilities must be ViewBase alone, or include both ManageEndpoint and "
                       "CreateAttempts: a link may either look or do everything.");
}

static void access_run(struct ask *ask)
{
    struct access_in *input = ask->input;
    g_auto(portal_link_t) link = {0};
    if (!read_capabilities(input, ask->problem) ||
        !(ask_find_application(ask, ask->names[0]) ||
          application_make_implied(&ask->operation, ask->names[0], input->application,
                                   &ask->application)) ||
        !portal_link_make(&ask->operation, ask->application.id, input->expiry_s * SECOND_MS,
                          input->read_only, &link))
        return;
    GString *out = ask_answer(ask, 200);
    emit_open(out, NULL, '{');
    emit_text(out, "url", link.url);
    emit_text(out, "token", link.token);
    emit_close(out, '}');
}

static void logout_run(struct ask *ask)
{
    const struct actor *actor = ask->operation.actor;
    if (!actor->portal) {
        problem_set(ask->problem, 403, NULL, "Only a portal link's token can be logged out.");
        return;
    }
    token_revoke(ask->store, actor->token);
    ask->operation.answer.status = 204;
}

static const struct field expire_fields[] = {
    {"expiry", FIELD_INTEGER, AT(expiry_s), "0", .about = "links end at once, so only 0"},
    {"sessionIds", FIELD_CUSTOM, 0, .custom = &unsupported_field},
    {0},
};

static void expire_run(struct ask *ask)
{
    portal_links_expire(ask->store, ask->application.id);
    ask->operation.answer.status = 204;
}

/* An answer with a token in it is not remembered, since tokens are stored only as hashes. */
ASK_HANDLER(give_access, ASK_ON(ON_WRITER), access_run, ASK_BODY(access_fields, struct access_in))
ASK_HANDLER(logout, ASK_ON(ON_WRITER), .run = logout_run)
ASK_HANDLER(expire_all, ASK_ON(ON_WRITER), expire_run, {PART_APPLICATION},
            ASK_BODY(expire_fields, struct access_in))

static void ping(struct request *request, void *engine G_GNUC_UNUSED)
{
    request_answer(request, &(struct answer){.status = 204});
}

static void health(struct request *request, void *context)
{
    struct answer answer = {.status = 204};
    admission_is_open(((struct engine *)context)->admission, &answer.problem);
    request_answer(request, &answer);
}

const struct route svix_session_routes[] = {
    {"POST", "/api/v1/auth/app-portal-access/{}", ASKS(give_access), .open_to = TO_TENANT},
    {"POST", "/api/v1/auth/dashboard-access/{}", ASKS(give_access), .open_to = TO_TENANT},
    {"POST", "/api/v1/auth/app/{}/expire-all", ASKS(expire_all), .open_to = TO_TENANT},
    {"POST", "/api/v1/auth/logout", ASKS(logout), .need = NEED_TOKEN, .open_to = TO_PORTAL},
    {"GET", "/api/v1/health", health, .authorize = request_from_anyone},
    {"GET", "/api/v1/health/ping", ping, .authorize = request_from_anyone},
    {0},
};
