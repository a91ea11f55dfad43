/* Running the gateway until a signal stops it, and again whenever it has to rejoin its cluster. */
#include "app/command.h"
#include "app/presence.h"
#include "app/service.h"
#include "core/log.h"
#include "core/thread.h"

#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { SEND_GRACE_MS = 5000, ANSWER_GRACE_MS = 2000, STOP_POLL_MS = 5 };

struct run {
    struct service service;
    struct timer stopping;
    int64_t grace_ends_ms;
    bool rejoining; /* it is stopping only to start again */
};

static void continue_stopping(struct timer *timer)
{
    struct run *run = OWNER(timer, struct run, stopping);
    struct engine *engine = run->service.engine;
    int64_t overdue_ms = clock_steady_ms() - run->grace_ends_ms;
    if (engine->transport && (!engine_is_sending(engine) || overdue_ms >= 0)) {
        engine_stop_sending(engine);
        run->grace_ends_ms = clock_steady_ms() + ANSWER_GRACE_MS;
    } else if (!engine->transport && engine_is_idle(engine) &&
               (server_is_idle(run->service.server) || overdue_ms >= 0)) {
        loop_stop(engine->loop);
    }
    timer_after(engine->loop, timer, STOP_POLL_MS);
}

static void stop(struct run *run, int64_t grace_ms)
{
    run->grace_ends_ms = grace_ms ? clock_steady_ms() + grace_ms : 0;
    if (run->service.engine->stopping)
        return;
    server_wind_down(run->service.server);
    engine_wind_down(run->service.engine);
    timer_after(run->service.loop, &run->stopping, 0);
}

static void on_fenced(void *service)
{
    struct run *run = OWNER(service, struct run, service);
    run->rejoining = !run->service.engine->stopping;
    stop(run, 0);
}

static void on_signal(void *context, int fd, uint32_t events G_GNUC_UNUSED)
{
    struct run *run = context;
    struct signalfd_siginfo signal;
    if (read(fd, &signal, sizeof signal) < 0)
        return;
    if (signal.ssi_signo == SIGHUP) {
        if (run->service.tls)
            service_reload_certificate(&run->service);
        return;
    }
    bool again = run->service.engine->stopping;
    if (!again)
        log_info("Stopping.");
    run->rejoining = false;
    /* A second signal means not to wait for requests in flight. */
    stop(run, again ? 0 : SEND_GRACE_MS);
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
static int catch_signals(struct run *run)
{
    sigset_t signals = signals_to_stop();
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    loop_watch(run->service.loop, fd, EPOLLIN, on_signal, run);
    return fd;
}

static void run_until_stopped(struct run *run)
{
    /* The rest of the turn that stops the loop may still start an operation. */
    do
        loop_run(run->service.loop);
    while (!engine_is_idle(run->service.engine));
    timer_stop(&run->stopping);
}

/* As given, but with the port that was taken, which differs if that was 0. */
static char *bound_address(const struct service *service)
{
    int host_size = (int)(strrchr(service->listen, ':') - service->listen);
    return g_strdup_printf("%.*s%s", host_size, service->listen, strrchr(service->url, ':'));
}

/* `rejoin_at` is NULL the first time. It is left with the address to listen at again, or NULL. */
static bool run_once(const struct settings *settings, char **rejoin_at, struct problem *problem)
{
    struct run run = {
        {settings, *rejoin_at ? *rejoin_at : settings->listen, loop_new(), .on_fenced = on_fenced},
        .stopping.fire = continue_stopping,
    };
    int signals = catch_signals(&run);
    bool started = service_start(&run.service, problem);
    if (started) {
        struct presence *presence = presence_announce(settings->data);
        if (*rejoin_at)
            log_info("This node has joined again.");
        else
            service_welcome(&run.service);
        run_until_stopped(&run);
        presence_withdraw(presence);
        g_free(*rejoin_at);
        *rejoin_at = run.rejoining ? bound_address(&run.service) : NULL;
    }
    service_clear(&run.service);
    loop_free(run.service.loop);
    close(signals);
    return started;
}

static bool serve(void *context, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    const struct settings *settings = context;
    log_set_format(settings->log_format);
    sigset_t signals = signals_to_stop();
    g_autofree char *rejoin_at = NULL;
    bool served = run_once(settings, &rejoin_at, problem);
    while (rejoin_at) {
        struct problem trouble = {0};
        if (run_once(settings, &rejoin_at, &trouble))
            continue;
        log_error("%s", trouble.detail);
        if (sigtimedwait(&signals, NULL, &(struct timespec){.tv_sec = 1}) >= 0)
            break;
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
