/* Any request of the API, for what has no command of its own. */
#include "app/remote/remote.h"
#include "core/clock.h"

struct api_flags {
    struct remote_flags remote;
    int method;
};

static const char *const methods[] = {"", "GET", "POST", "PUT", "PATCH", "DELETE", NULL};

static const struct field api_fields[] = {
    {"method", FIELD_CHOICE, offsetof(struct api_flags, method), .choices = methods,
     .about = "GET, POST, PUT, PATCH or DELETE (POST with a body, or else GET)"},
    CLIENT_FLAGS(offsetof(struct api_flags, remote.client)),
    {0},
};

static bool call_api(void *context, char *const *operands, struct problem *problem)
{
    const struct api_flags *flags = context;
    if (!g_regex_match_simple("^/[!-\"$-~]*\\z", operands[0], G_REGEX_RAW, 0))
        return problem_set(problem, 422, NULL,
                           "PATH must start with a slash, as /v1/sources does, and be "
                           "percent-encoded: a space is %%20, and # is %%23.");
    g_autoptr(GBytes) body = operands[1] ? argument_read(operands[1], problem) : NULL;
    struct client_call call = {operands[0], flags->method ? methods[flags->method] : NULL,
                               .body = span_of_bytes(body), .wait_ms = 5 * MINUTE_MS};
    g_auto(remote_t) remote = {context, .problem = problem};
    return !problem->status && remote_send(&remote, &call) && output_bytes(remote.answer, problem);
}

const struct command api_command = {
    .name = "api",
    .operands = "PATH [BODY]",
    .summary = "Makes any request of the API, and prints the answer.",
    .details = "BODY is JSON text, @FILE, or - for standard input.",
    .examples = "postern api /v1/schedules\n"
                "postern api /v1/event-types '{\"name\": \"invoice.paid\"}'\n"
                "postern api /v1/tenants/acme --method PATCH '{\"publish_limit\": \"100/s\"}'",
    .flags = api_fields,
    .size = sizeof(struct api_flags),
    .run = call_api,
};
