#include "app/service.h"

#include "admin/admin.h"
#include "admin/pages.h"
#include "app/credentials.h"
#include "core/log.h"
#include "delivery/access/keyring.h"
#include "gateway/gateway.h"
#include "openapi/openapi.h"
#include "store/folder.h"
#include "svix/svix.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SLOTS_MAX = 4096 };

static const struct route *const tables[] = {
    publish_routes,
    svix_publish_routes,
    completion_routes,
    wait_routes,
    history_routes,
    subscription_routes,
    recovery_routes,
    tenant_routes,
    token_routes,
    event_type_routes,
    audit_routes,
    configuration_routes,
    health_routes,
    node_routes,
    summary_routes,
    standing_routes,
    metrics_routes,
    receive_routes,
    origin_routes,
    feed_routes,
    page_routes,
    svix_application_routes,
    svix_endpoint_routes,
    svix_credential_routes,
    svix_message_routes,
    svix_attempt_routes,
    svix_recovery_routes,
    svix_event_type_routes,
    svix_session_routes,
    openapi_routes,
    NULL,
};

static const struct dialect *const dialects[] = {&svix_dialect, NULL};

static int raise_descriptor_limit(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, 1 << 20);
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur;
}

static struct store_place place_of(const struct service *service)
{
    const struct settings *settings = service->settings;
    return (struct store_place){settings->data, settings->database, settings->database_schema,
                                service->has_secret_key ? service->secret_key : NULL};
}

static bool listens_everywhere(const struct settings *settings)
{
    return g_str_has_prefix(settings->listen, "0.0.0.0:") ||
           g_str_has_prefix(settings->listen, "[::]:");
}

/* What tells this node from the others, which loopback would not. */
static char *node_url_of(const struct service *service)
{
    if (!listens_everywhere(service->settings))
        return g_strdup(service->url);
    return g_strconcat(g_uri_peek_scheme(service->url), "://", g_get_host_name(),
                       strrchr(service->url, ':'), NULL);
}

static bool start_engine(struct service *service, struct problem *problem)
{
    const struct settings *settings = service->settings;
    service->networks = settings->allow_network ? networks_parse(settings->allow_network) : NULL;
    service->node_url = node_url_of(service);
    service->public_url = settings->public_url ? g_strdup(settings->public_url)
                          : service->tls       ? tls_fitting_url(service->tls, service->url)
                                               : g_strdup(service->url);
    while (g_str_has_suffix(service->public_url, "/"))
        service->public_url[strlen(service->public_url) - 1] = '\0';

    /* Clients get 40% of the descriptors, requests in flight 20%, and kept connections 25%. */
    int threads = (int)settings->delivery_threads;
    struct engine_options options = {
        .store = place_of(service),
        .url = service->node_url,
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
                      threads ? threads : MIN((int)g_get_num_processors(), 8),
                      MIN(service->descriptors / 4, 4 * SLOTS_MAX)},
        .on_fenced = service->on_fenced,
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
    if (!settings->public_url && listens_everywhere(settings))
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
    openapi_describe(tables);
    service->server = server_start(service->loop, &options);
    service->listener = -1;
}

void service_welcome(const struct service *service)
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

void service_reload_certificate(const struct service *service)
{
    struct problem problem;
    if (!tls_reload(service->tls, &problem)) {
        log_error("The certificate stays as it was. %s", problem.detail);
        return;
    }
    credentials_keep_pin(service->settings->data, tls_pin(service->tls));
    log_info("The certificate has been reloaded.");
}

bool service_start(struct service *service, struct problem *problem)
{
    const struct settings *settings = service->settings;
    service->descriptors = raise_descriptor_limit();
    service->lock = service->listener = -1;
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
    service->listener = server_listen(service->listen, &service->url, problem);
    if (service->listener < 0)
        return false;
    if (service->tls) {
        g_autofree char *plain = service->url;
        service->url = g_strconcat("https", strchr(plain, ':'), NULL);
    }
    if (!start_engine(service, problem))
        return false;
    service->token = credentials_token(settings->data, &service->token_file, problem);
    struct store_place place = place_of(service);
    if (service->token && service->token_file && place.url)
        credentials_share_token(&place, service->token_file, &service->token, problem);
    if (service->token && settings->snapshots.folder)
        service->snapshots = snapshots_start(settings->data, &settings->snapshots, problem);
    if (problem->status)
        return false;
    start_server(service);
    credentials_keep_pin(settings->data, service->tls ? tls_pin(service->tls) : NULL);
    credentials_keep_url(settings->data, service->url);
    return true;
}

void service_clear(struct service *service)
{
    g_clear_pointer(&service->snapshots, snapshots_stop);
    g_clear_pointer(&service->server, server_stop);
    g_clear_pointer(&service->engine, engine_free);
    g_clear_pointer(&service->tls, tls_free);
    const int descriptors[] = {service->listener, service->lock};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_clear_pointer(&service->networks, g_array_unref);
    g_free(service->url);
    g_free(service->node_url);
    g_free(service->public_url);
    g_free(service->token);
    g_free(service->token_file);
}
