/* A request bin for development. */
#include "app/listen/listener.h"
#include "app/progress.h"
#include "core/event.h"
#include "core/units.h"
#include "http/server.h"

#define AT(member) offsetof(struct listen_flags, member)

static const char *forward_check(const char *text)
{
    return g_regex_match_simple("^https?://[^/ ][^ ]*$", text, G_REGEX_CASELESS, 0)
               ? NULL
               : "must be an http or https URL, such as http://localhost:3000/hooks";
}

/* Those that are not hidden are fields of the queue. */
static const struct field listen_fields[] = {
    {"forward", FIELD_TEXT, AT(forward), .max = 4 * KIB, .flags = FIELD_HIDDEN,
     .check = forward_check, .about = "Pass each delivery on to this server, and take its answer"},
    {"secret", FIELD_CUSTOM, AT(secret), .flags = FIELD_HIDDEN, .custom = &text_flag,
     .about = "Signs what a queue forwards, or verifies what comes to a port; or @FILE"},
    {"types", FIELD_TEXT, AT(types), .max = 64 * KIB, .flags = FIELD_LIST | FIELD_HIDDEN,
     .about = "Only these types, such as invoice.*,order.#"},
    {"tenant", FIELD_TEXT, AT(tenant), .max = TENANT_MAX,
     .about = "Whose events; * for every tenant's"},
    {"filter", FIELD_CUSTOM, AT(filter), .custom = &json_flag,
     .about = "Conditions on the payload, or @FILE"},
    {"format", FIELD_TEXT, AT(format), .max = 64, .about = "raw, envelope, cloudevents or changes"},
    {"port", FIELD_INTEGER, AT(port), .min = 1, .max = 65535, .flags = FIELD_HIDDEN,
     .about = "Take requests on this port of 127.0.0.1, and call no gateway"},
    {"status", FIELD_INTEGER, AT(status), "200", .min = 200, .max = 599, .flags = FIELD_HIDDEN,
     .about = "The answer to give, unless it forwards"},
    {"count", FIELD_INTEGER, AT(count), .min = 1, .max = INT32_MAX, .flags = FIELD_HIDDEN,
     .about = "Stop after so many deliveries"},
    TOLERANCE_FLAG(AT(tolerance_ms)),
    REMOTE_FLAGS,
    {0},
};

static bool serve_port(struct listener *listener)
{
    const struct listen_flags *flags = listener->flags;
    struct problem *problem = listener->problem;
    if (flags->types || flags->filter || flags->format)
        return problem_set(problem, 422, NULL,
                           "With --port, the subscription that sends there chooses the types, "
                           "filter and format.");
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", (int)flags->port);
    g_autofree char *url = NULL;
    int socket = server_listen(address, &url, problem);
    if (socket < 0) {
        g_autoptr(GString) detail = g_string_new(problem->detail);
        g_string_replace(detail, "--listen", "--port", 1);
        return problem_set(problem, 500, NULL, "%s", detail->str);
    }
    progress_say("Listening on %s.%s", url,
                 listener->key ? "" : " Give --secret to have signatures verified.");
    bin_run(&(struct bin_options){socket, listener_take, listener_is_done, listener});
    return !problem->status;
}

static bool listen_for_deliveries(void *context, char *const *operands G_GNUC_UNUSED,
                                  struct problem *problem)
{
    const struct listen_flags *flags = context;
    struct listener listener = {flags, problem, .left = flags->count ? flags->count : INT64_MAX};
    if (flags->secret && !flags->port && g_str_has_prefix(flags->secret, PUBLIC_KEY_PREFIX))
        return problem_set(problem, 422, NULL, "A public key cannot sign; it is for --port.");
    listener.key = flags->secret ? signing_key_parse(flags->secret, problem) : NULL;
    if (problem->status)
        return false;
    client_catch_interrupts();
    bool success =
        flags->port ? serve_port(&listener) : listener_drain_queue(&listener, listen_fields);
    g_clear_pointer(&listener.key, signing_key_free);
    return success;
}

const struct command listen_command = {
    .name = "listen",
    .summary = "Prints deliveries, or forwards them to a development server.",
    .details = "It pulls from a queue of its own, so it needs no public URL, and deletes the queue "
               "when it stops. With --port it is a plain server instead, for a subscription to "
               "push to.",
    .examples = "postern listen --types 'invoice.*'\n"
                "postern listen --forward http://localhost:3000/hooks --secret @secret.txt\n"
                "postern listen --port 9000 --secret \"$(postern subscriptions secret billing)\"",
    .flags = listen_fields,
    .size = sizeof(struct listen_flags),
    .run = listen_for_deliveries,
};
