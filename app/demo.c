/* A tour: a real gateway in a temporary folder, and a receiver that fails at first. */
#include "app/client.h"
#include "app/command.h"
#include "app/listen/signature.h"
#include "core/clock.h"
#include "core/crypto.h"
#include "core/thread.h"
#include "core/units.h"
#include "http/server.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EVENTS = 3, FAILURES = 2 };

struct demo {
    struct loop *loop;
    char *folder, *token, *gateway_url, *receiver_url;
    GPid gateway;
    struct client *client;
    char *secret;
    struct signing_key *key;
    struct mailbox *done;
    GList done_link;
    struct problem *problem;
};

static bool is_signed(const struct request *request, const struct signing_key *key)
{
    struct signed_message message = {
        request_header(request, "webhook-id"), request_header(request, "webhook-timestamp"),
        request_header(request, "webhook-signature"), request_body(request)};
    struct problem ignored;
    return signing_key_verify(key, &message, MINUTE_MS, &ignored);
}

static void receive(struct request *request, void *context)
{
    const struct demo *demo = context;
    if (!is_signed(request, demo->key)) {
        request_answer(request, &(struct answer){.status = 401});
        return;
    }
    int attempt = (int)g_ascii_strtoll(request_header(request, "postern-attempt"), NULL, 10);
    struct answer answer = {0};
    bool fails = attempt <= FAILURES;
    g_string_append(answer_start(&answer, fails ? 500 : 200), fails ? "{}" : "{\"shipped\":true}");
    printf("receiver  %s attempt %d: signature verified, answering %d%s\n",
           request_header(request, "webhook-id"), attempt, answer.status,
           fails ? ", so it will be retried" : "");
    request_answer(request, &answer);
}

/* POSTs `body`, or GETs if it is NULL. Returns the JSON answer, or NULL with a problem. */
static json_t *call(struct demo *demo, const char *path, const char *body)
{
    struct client_call request = {path, .body = span_of_text(body)};
    struct span answer;
    return client_send(demo->client, &request, &answer, demo->problem)
               ? json_loadb(answer.data, answer.size, 0, NULL)
               : NULL;
}

static const char *text_of(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "?";
}

static void report_end(struct demo *demo, const json_t *accepted)
{
    g_autofree char *path = g_strdup_printf("/v1/events/%s?wait=30s", text_of(accepted, "id"));
    json_auto_t *event = call(demo, path, NULL);
    const json_t *delivery = json_array_get(json_object_get(event, "deliveries"), 0);
    char result[64] = "";
    json_dumpb(json_object_get(delivery, "result"), result, sizeof result - 1, JSON_ENCODE_ANY);
    printf("producer  %s %s after %d attempts, with the result %s\n", text_of(event, "id"),
           text_of(event, "state"), (int)json_integer_value(json_object_get(delivery, "attempts")),
           result);
    if (strcmp(text_of(event, "state"), "completed") != 0 && !demo->problem->status)
        problem_set(demo->problem, 500, NULL, "An event of the demo did not complete.");
}

static void produce(void *argument)
{
    struct demo *demo = argument;
    g_autofree char *wish =
        g_strdup_printf("{\"url\": \"%s/orders\", \"types\": [\"order.*\"], \"secret\": \"%s\", "
                        "\"retry\": {\"initial\": \"400ms\"}}",
                        demo->receiver_url, demo->secret);
    json_auto_t *subscription = call(demo, "/v1/subscriptions", wish);
    printf("operator  %s sends order.* to %s\n", text_of(subscription, "id"),
           text_of(subscription, "url"));

    json_t *events[EVENTS];
    for (int i = 0; i < EVENTS; i++) {
        g_autofree char *payload = g_strdup_printf("{\"order\": %d}", 1001 + i);
        events[i] = call(demo, "/v1/events?type=order.placed", payload);
        printf("producer  %s accepted and on disk: order.placed %s\n", text_of(events[i], "id"),
               payload);
    }
    for (int i = 0; i < EVENTS; i++) {
        report_end(demo, events[i]);
        json_decref(events[i]);
    }
    GQueue last = G_QUEUE_INIT;
    queue_push(&last, &demo->done_link, demo);
    mailbox_post(demo->done, &last);
}

static void end_with_parent(gpointer unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool start_gateway(struct demo *demo)
{
    char *arguments[] = {"/proc/self/exe",  "serve",        "--listen",
                         "127.0.0.1:0",     "--data",       demo->folder,
                         "--allow-network", "127.0.0.1/32", NULL};
    g_auto(GStrv) environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    /* The settings of a real gateway must not apply to this one. */
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "POSTERN_"))
            environment = g_environ_unsetenv(environment, *name);
    environment = g_environ_setenv(environment, "POSTERN_TOKEN", demo->token, TRUE);
    int output = -1;
    if (!g_spawn_async_with_pipes(NULL, arguments, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                  end_with_parent, NULL, &demo->gateway, NULL, &output, NULL, NULL))
        return false;

    char welcome[1024] = "";
    const char *url =
        read(output, welcome, sizeof welcome - 1) > 0 ? strstr(welcome, "http://") : NULL;
    close(output);
    demo->gateway_url = url ? g_strndup(url, strcspn(url, "\n")) : NULL;
    return url != NULL;
}

static void on_done(void *loop, void *demo G_GNUC_UNUSED)
{
    loop_stop(loop);
}

static void run_tour(struct demo *demo, int listener)
{
    static const struct route routes[] = {
        {"POST", "/orders", receive, .authorize = request_from_anyone}, {0}};
    static const struct route *const tables[] = {routes, NULL};
    struct server_options options = {listener, demo->token,    64, MIB, 10 * SECOND_MS,
                                     tables,   .context = demo};
    struct server *receiver = server_start(demo->loop, &options);
    demo->done = mailbox_new(demo->loop, on_done, demo->loop);
    printf("gateway   %s, with its data in %s\n", demo->gateway_url, demo->folder);

    demo->client = client_new(demo->gateway_url, demo->token);
    pthread_t producer = thread_start("producer", produce, demo);
    loop_run(demo->loop);
    pthread_join(producer, NULL);
    client_free(demo->client);
    mailbox_free(demo->done);
    server_stop(receiver);
}

static void clean_up(struct demo *demo)
{
    if (demo->gateway && kill(demo->gateway, SIGTERM) == 0)
        waitpid(demo->gateway, NULL, 0);
    g_autoptr(GDir) entries = demo->folder ? g_dir_open(demo->folder, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(demo->folder, name, NULL);
        unlink(path);
    }
    if (demo->folder)
        rmdir(demo->folder);
    loop_free(demo->loop);
    signing_key_free(demo->key);
    g_free(demo->secret);
    g_free(demo->folder);
    g_free(demo->token);
    g_free(demo->gateway_url);
    g_free(demo->receiver_url);
    thread_end();
}

static bool demo_run(void *flags G_GNUC_UNUSED, char *const *operands G_GNUC_UNUSED,
                     struct problem *problem)
{
    struct demo demo = {loop_new(), g_dir_make_tmp("postern-demo-XXXXXX", NULL), random_token(""),
                        .secret = random_token("whsec_"), .problem = problem};
    demo.key = signing_key_parse(demo.secret, problem);
    setvbuf(stdout, NULL, _IOLBF, 0);

    int listener = -1;
    if (!demo.folder || !start_gateway(&demo))
        problem_set(problem, 500, NULL, "The demo's gateway did not start.");
    else
        listener = server_listen("127.0.0.1:0", &demo.receiver_url, problem);
    if (listener >= 0)
        run_tour(&demo, listener);
    clean_up(&demo);
    if (!problem->status)
        puts("\nThat was all real. Run \"postern serve\", or scripts/run, for a gateway of your "
             "own.");
    return !problem->status;
}

const struct command demo_command = {
    .name = "demo",
    .summary = "Shows events being accepted, retried, verified and completed.",
    .flags = no_flags,
    .run = demo_run,
};
