/* Putting the gateway together, running it, and taking it apart. */
#include "admin/admin.h"
#include "admin/pages.h"
#include "app/command.h"
#include "app/credentials.h"
#include "app/presence.h"
#include "app/settings.h"
#include "core/log.h"
#include "core/thread.h"
#include "delivery/access/keyring.h"
#include "delivery/engine.h"
#include "gateway/gateway.h"
#include "store/folder.h"
#include "svix/svix.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { SEND_GRACE_MS = 5000, ANSWER_GRACE_MS = 2000, STOP_POLL_MS = 5, SLOTS_MAX = 4096 };

static const struct route *const tables[] = {
    publish_routes,       svix_publish_routes,
    completion_routes,    wait_routes,
    history_routes,       subscription_routes,
    recovery_routes,      tenant_routes,
    token_routes,         event_type_routes,
    audit_routes,         configuration_routes,
    health_routes,        node_routes,
    summary_routes,       standing_routes,
    metrics_routes,       receive_routes,
    origin_routes,        feed_routes,
    page_routes,          svix_application_routes,
    svix_endpoint_routes, svix_credential_routes,
    svix_message_routes,  svix_attempt_routes,
    svix_recovery_routes, svix_event_type_routes,
    svix_session_routes,  NULL,
};

static const struct dialect *const dialects[] = {&svix_dialect, NULL};

struct service {
    const struct settings *settings;
    int descriptors; /* that the process may have open */
    int lock, listener, signals;
    char *url, *public_url, *token, *token_file;
    uint8_t secret_key[KEY_SIZE];
    bool has_secret_key;
    GArray *networks;
    struct tls *tls; /* or NULL */

    struct loop *loop;
    struct engine *engine;
    struct server *server;
    struct snapshots *snapshots;
    struct timer stopping;
    int64_t grace_ends_ms;
    bool rejoining; /* it is stopping only to start again */
};

static int raise_descriptor_limit(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, 1 << 20);
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur;
}

static void stop(struct service *service, int64_t grace_ms);

static void on_fenced(void *context)
{
    struct service *service = context;
    service->rejoining = !service->engine->stopping;
    stop(service, 0);
}

static struct store_place place_of(const struct service *service)
{
    const struct settings *settings = service->settings;
    return (struct store_place){settings->data, settings->database, settings->database_schema,
                                service->has_secret_key ? service->secret_key : NULL};
}

static bool start_engine(struct service *service, struct problem *problem)
{
    const struct settings *settings = service->settings;
    service->networks = settings->allow_network ? networks_parse(settings->allow_network) : NULL;
    service->public_url = settings->public_url ? g_strdup(settings->public_url)
                          : service->tls       ? tls_fitting_url(service->tls, service->url)
                                               : g_strdup(service->url);
    while (g_str_has_suffix(service->public_url, "/"))
        service->public_url[strlen(service->public_url) - 1] = '\0';

    /* Clients get 40% of the descriptors, requests in flight 20%, and kept connections 25%. */
    int threads = (int)settings->delivery_threads;
    struct engine_options options = {
        .store = place_of(service),
        .url = service->url,
        .public_url = service->public_url,
        .public_url_guessed = !settings->public_url,
        .payload_max = settings->max_payload_bytes,
        .retention_ms = settings->retention_ms,
        .max_disk_bytes = settings->max_disk_bytes,
        .disable_after_ms = settings->disable_after_ms,
        .publish_limit = settings->publish_limit,
        .require_event_types = settings->require_event_types,
        .slots = MIN(service->descriptors / 5, SLOTS_MAX),
        .transport = {service->networks, settings->ca_file, settings->proxy, settings->dns_server,
                      threads ? threads : CLAMP((int)g_get_num_processors() / 2, 1, 4),
                      MIN(service->descriptors / 4, 4 * SLOTS_MAX)},
        .on_fenced = on_fenced,
        .context = service,
        .actor_behind = request_actor_behind,
    };
    service->engine = engine_start(service->loop, &options, problem);
    return service->engine != NULL;
}

static void start_server(struct service *service)
{
    const struct settings *settings = service->settings;
    int connections = MIN((int)settings->max_connections, service->descriptors / 5 * 2);
    if (connections < settings->max_connections)
        log_warning("The limit on open files (ulimit -n) allows only %d clients at once.",
                    connections);
    if (!settings->public_url && (g_str_has_prefix(settings->listen, "0.0.0.0:") ||
                                  g_str_has_prefix(settings->listen, "[::]:")))
        log_warning(
            "Subscribers will be told to report to %s. If they are elsewhere, set --public-url.",
            service->public_url);
    struct server_options options = {
        service->listener,
        service->token,
        connections,
        settings->max_payload_bytes,
        settings->request_timeout_ms,
        tables,
        service->engine,
        .identify = keyring_identify,
        .is_open = engine_is_current,
        .dialects = dialects,
        .tls = service->tls,
        .embedders = settings->portal_origin,
    };
    service->server = server_start(service->loop, &options);
    service->listener = -1;
}

static void print_welcome(const struct service *service)
{
    g_autofree char *file =
        service->token_file ? g_canonicalize_filename(service->token_file, NULL) : NULL;
    g_autofree char *quoted = file ? g_shell_quote(file) : NULL;
    g_autofree char *trust =
        service->tls ? g_strconcat("-k --pinnedpubkey ", tls_pin(service->tls), " ", NULL) : NULL;
    printf("Postern " POSTERN_VERSION " is listening on %s\n", service->url);
    printf("Its data is in %s, and its token is in %s.\n",
           service->settings->database ? "PostgreSQL" : service->settings->data,
           file ? file : "POSTERN_TOKEN");
    if (page_files->name)
        printf("For the dashboard, open %s/ and sign in with that token.\n", service->public_url);
    printf("\nMake a queue, publish an event and read it back:\n");
    if (file)
        printf("  POSTERN_TOKEN=$(cat %s)\n", quoted);
    printf("  api() { curl -sS %s-H \"Authorization: Bearer $POSTERN_TOKEN\" \"%s/v1$@\"; }\n"
           "  api /subscriptions --json '{\"name\": \"first\"}'\n"
           "  api '/events?type=hello.world' --json '{\"hello\": \"world\"}'\n"
           "  api /events\n"
           "Give a subscription a \"url\" to have its events pushed there.\n",
           trust ? trust : "", service->url);
    fflush(stdout);
}

static void continue_stopping(struct timer *timer)
{
    struct service *service = OWNER(timer, struct service, stopping);
    struct engine *engine = service->engine;
    int64_t overdue_ms = clock_steady_ms() - service->grace_ends_ms;
    if (engine->transport && (!engine_is_sending(engine) || overdue_ms >= 0)) {
        engine_stop_sending(engine);
        service->grace_ends_ms = clock_steady_ms() + ANSWER_GRACE_MS;
    } else if (!engine->transport && engine_is_idle(engine) &&
               (server_is_idle(service->server) || overdue_ms >= 0)) {
        loop_stop(service->loop);
    }
    timer_after(service->loop, timer, STOP_POLL_MS);
}

static void stop(struct service *service, int64_t grace_ms)
{
    service->grace_ends_ms = grace_ms ? clock_steady_ms() + grace_ms : 0;
    if (service->engine->stopping)
        return;
    server_wind_down(service->server);
    engine_wind_down(service->engine);
    timer_after(service->loop, &service->stopping, 0);
}

static void reload_certificate(const struct service *service)
{
    struct problem problem;
    if (!tls_reload(service->tls, &problem)) {
        log_error("The certificate stays as it was. %s", problem.detail);
        return;
    }
    credentials_keep_pin(service->settings->data, tls_pin(service->tls));
    log_info("The certificate has been reloaded.");
}

static void on_signal(void *context, int fd, uint32_t events G_GNUC_UNUSED)
{
    struct service *service = context;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) < 0)
        return;
    if (signal.ssi_signo == SIGHUP) {
        if (service->tls)
            reload_certificate(service);
        return;
    }
    if (!service->engine->stopping)
        log_info("Stopping.");
    service->rejoining = false;
    /* A second signal means not to wait for requests in flight. */
    stop(service, service->engine->stopping ? 0 : SEND_GRACE_MS);
}

static sigset_t signals_to_stop(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return signals;
}

/* Before any thread starts, so that all of them leave these signals to the loop. */
static void catch_signals(struct service *service)
{
    sigset_t signals = signals_to_stop();
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    service->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    loop_watch(service->loop, service->signals, EPOLLIN, on_signal, service);
}

static bool service_start(struct service *service, struct problem *problem)
{
    const struct settings *settings = service->settings;
    if (!credentials_secret_key(settings->secret_key_file, service->secret_key,
                                &service->has_secret_key, problem))
        return false;
    if (settings->database && settings->snapshots.folder)
        return problem_set(
            problem, 422, "snapshot-dir",
            "Snapshots are of SQLite. With --database, back PostgreSQL up with its own tools.");
    if (!settings->database && !folder_holds_the_data(settings->data, problem))
        return false;
    if (settings->tls_cert || settings->tls_key)
        service->tls = tls_open(settings->tls_cert, settings->tls_key, problem);
    if (problem->status)
        return false;
    service->lock = folder_lock(settings->data, problem);
    if (service->lock < 0)
        return false;
    service->listener = server_listen(settings->listen, &service->url, problem);
    if (service->url && service->tls) {
        g_autofree char *plain = service->url;
        service->url = g_strconcat("https", strchr(plain, ':'), NULL);
    }
    if (service->listener < 0 || !start_engine(service, problem))
        return false;
    service->token = credentials_token(settings->data, &service->token_file, problem);
    struct store_place place = place_of(service);
    if (service->token && service->token_file && place.url)
        credentials_share_token(&place, service->token_file, &service->token, problem);
    if (service->token && settings->snapshots.folder)
        service->snapshots = snapshots_start(settings->data, &settings->snapshots, problem);
    return !problem->status;
}

static void service_free(struct service *service)
{
    g_clear_pointer(&service->snapshots, snapshots_stop);
    g_clear_pointer(&service->server, server_stop);
    g_clear_pointer(&service->engine, engine_free);
    g_clear_pointer(&service->tls, tls_free);
    loop_free(service->loop);
    const int descriptors[] = {service->listener, service->signals, service->lock};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_clear_pointer(&service->networks, g_array_unref);
    g_free(service->url);
    g_free(service->public_url);
    g_free(service->token);
    g_free(service->token_file);
}

/* `rejoining` says that the process has run before, and is left saying whether it must again. */
static bool run_once(const struct settings *settings, bool *rejoining, struct problem *problem)
{
    struct service service = {settings,           raise_descriptor_limit(),
                              .lock = -1,         .listener = -1,
                              .loop = loop_new(), .stopping.fire = continue_stopping};

    catch_signals(&service);
    bool started = service_start(&service, problem);
    if (started) {
        start_server(&service);
        credentials_keep_pin(service.settings->data, service.tls ? tls_pin(service.tls) : NULL);
        credentials_keep_url(service.settings->data, service.url);
        struct presence *presence = presence_announce(service.settings->data);
        if (*rejoining)
            log_info("This node has joined again.");
        else
            print_welcome(&service);
        /* The rest of the turn that stops the loop may still start an operation. */
        do
            loop_run(service.loop);
        while (!engine_is_idle(service.engine));
        timer_stop(&service.stopping);
        presence_withdraw(presence);
        *rejoining = service.rejoining;
    }
    service_free(&service);
    return started;
}

static bool serve(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct settings *settings = context;
    log_set_format(settings->log_format);
    sigset_t signals = signals_to_stop();
    bool rejoining = false;
    bool served = run_once(settings, &rejoining, problem);
    while (rejoining) {
        struct problem trouble = {0};
        if (run_once(settings, &rejoining, &trouble))
            continue;
        log_error("%s", trouble.detail);
        rejoining = sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = 1}) < 0;
    }
    thread_end();
    return served;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Runs the gateway.",
    .examples = "postern serve --allow-network 127.0.0.0/8\n"
                "postern serve --listen 0.0.0.0:8470 --public-url https://hooks.example.com",
    .flags = settings_fields,
    .size = sizeof(struct settings),
    .run = serve,
};
