/* Putting the gateway together from its settings, and taking it apart. Main thread. */
#pragma once

#include "app/settings.h"
#include "delivery/engine.h"
#include "http/server.h"

struct service {
    /* Given */
    const struct settings *settings;
    const char *listen;
    struct loop *loop;
    void (*on_fenced)(void *service);

    int descriptors; /* that the process may have open */
    int lock, listener;
    char *url, *node_url, *public_url, *token, *token_file;
    uint8_t secret_key[KEY_SIZE];
    bool has_secret_key;
    GArray *networks;
    struct tls *tls; /* or NULL */
    struct engine *engine;
    struct server *server;
    struct snapshots *snapshots;
};

/* Whether or not it succeeds, service_clear must follow. */
bool service_start(struct service *service, struct problem *problem);
void service_clear(struct service *service);

/* Says where it is, and what to try first. */
void service_welcome(const struct service *service);

void service_reload_certificate(const struct service *service);
