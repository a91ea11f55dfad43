#include "delivery/transport/resolver.h"

#include "core/clock.h"
#include "core/crypto.h"
#include "subscriptions/network.h"

#include <ares.h>
#include <sys/epoll.h>
#include <xxhash.h>

enum { TTL_MIN_S = 1, TTL_MAX_S = 30, ADDRESSES_MAX = 16 };

struct resolver {
    struct loop *loop;
    const GArray *allowed;
    ares_channel channel;
    struct timer timeout;
    GHashTable *names;
};

struct name {
    struct resolver *resolver;
    char *host;
    bool resolved;
    char *text; /* the addresses, or the error */
    struct resolution resolution;
    GQueue lookups;
    struct timer expiry;
};

static void name_free(gpointer data)
{
    struct name *name = data;
    timer_stop(&name->expiry);
    g_free(name->host);
    g_free(name->text);
    g_free(name);
}

static void on_expiry(struct timer *timer)
{
    struct name *name = OWNER(timer, struct name, expiry);
    g_hash_table_remove(name->resolver->names, name->host);
}

static void plan_timeout(struct resolver *resolver)
{
    struct timeval wait;
    if (ares_timeout(resolver->channel, NULL, &wait))
        timer_after(resolver->loop, &resolver->timeout,
                    wait.tv_sec * 1000 + wait.tv_usec / 1000 + 1);
}

static void on_timeout(struct timer *timer)
{
    struct resolver *resolver = OWNER(timer, struct resolver, timeout);
    ares_process_fd(resolver->channel, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
    plan_timeout(resolver);
}

static void on_socket_ready(void *context, int fd, uint32_t events)
{
    struct resolver *resolver = context;
    ares_process_fd(resolver->channel, events & ~EPOLLOUT ? fd : ARES_SOCKET_BAD,
                    events & EPOLLOUT ? fd : ARES_SOCKET_BAD);
    plan_timeout(resolver);
}

static void on_socket_state(void *context, ares_socket_t fd, int readable, int writable)
{
    struct resolver *resolver = context;
    if (readable || writable)
        loop_watch(resolver->loop, fd, (readable ? EPOLLIN : 0) | (writable ? EPOLLOUT : 0),
                   on_socket_ready, resolver);
    else
        loop_unwatch(resolver->loop, fd);
}

/* Keeps the addresses that are allowed, and returns for how many seconds. */
static int take_addresses(struct name *name, const struct ares_addrinfo_node *node)
{
    g_autoptr(GString) list = g_string_new(NULL);
    char refusal[REFUSAL_TEXT_SIZE] = "the host's name has no address";
    int ttl_s = TTL_MAX_S;
    for (int count = 0; node && count < ADDRESSES_MAX; node = node->ai_next) {
        struct address address;
        char text[ADDRESS_TEXT_SIZE];
        if (!address_from_socket(node->ai_addr, &address))
            continue;
        ttl_s = MIN(ttl_s, node->ai_ttl);
        if (!network_allows(name->resolver->allowed, &address)) {
            network_refusal(&address, refusal);
            continue;
        }
        g_string_append_printf(list, "%s%s", count++ ? "," : "",
                               address_format(&address, true, text));
        name->resolution.digest += XXH3_64bits(&address, sizeof address);
    }
    name->text = g_strdup(list->len ? list->str : refusal);
    *(list->len ? &name->resolution.addresses : &name->resolution.error) = name->text;
    return ttl_s;
}

static void on_answer(void *context, int status, int timeouts G_GNUC_UNUSED,
                      struct ares_addrinfo *answer)
{
    struct name *name = context;
    int ttl_s = 0;
    if (status == ARES_SUCCESS)
        ttl_s = take_addresses(name, answer->nodes);
    else
        name->resolution.error = name->text =
            g_strconcat("the host's name could not be resolved: ", ares_strerror(status), NULL);
    if (answer)
        ares_freeaddrinfo(answer);

    name->resolved = true;
    timer_after(name->resolver->loop, &name->expiry, MAX(ttl_s, TTL_MIN_S) * SECOND_MS);
    for (struct lookup *lookup; (lookup = queue_pop(&name->lookups));)
        lookup->done(lookup, &name->resolution);
}

void resolver_find(struct resolver *resolver, const char *host, struct lookup *lookup)
{
    struct name *name = g_hash_table_lookup(resolver->names, host);
    if (name && name->resolved) {
        lookup->done(lookup, &name->resolution);
        return;
    }
    bool first = !name;
    if (first) {
        name = g_new(struct name, 1);
        *name = (struct name){resolver, g_strdup(host), .expiry.fire = on_expiry};
        g_hash_table_insert(resolver->names, name->host, name);
    }
    lookup->queue = &name->lookups;
    queue_push(lookup->queue, &lookup->link, lookup);
    if (!first)
        return;

    /* Sorting would open a socket towards each address, vetted or not. */
    struct ares_addrinfo_hints hints = {ARES_AI_NOSORT, AF_UNSPEC, .ai_socktype = SOCK_STREAM};
    ares_getaddrinfo(resolver->channel, host, NULL, &hints, on_answer, name);
    plan_timeout(resolver);
}

void lookup_cancel(struct lookup *lookup)
{
    queue_remove(lookup->queue, &lookup->link);
}

struct resolver *resolver_new(struct loop *loop, const GArray *allowed_networks,
                              const char *servers)
{
    struct resolver *resolver = g_new(struct resolver, 1);
    *resolver = (struct resolver){loop, allowed_networks, .timeout.fire = on_timeout};
    resolver->names = g_hash_table_new_full(hash_text, g_str_equal, NULL, name_free);

    struct ares_options options = {.sock_state_cb = on_socket_state,
                                   .sock_state_cb_data = resolver};
    int status = ares_init_options(&resolver->channel, &options, ARES_OPT_SOCK_STATE_CB);
    if (status != ARES_SUCCESS)
        g_error("cannot start the resolver: %s", ares_strerror(status));
    if (servers && ares_set_servers_ports_csv(resolver->channel, servers) != ARES_SUCCESS)
        g_clear_pointer(&resolver, resolver_free);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    ares_destroy(resolver->channel);
    timer_stop(&resolver->timeout);
    g_hash_table_unref(resolver->names);
    g_free(resolver);
}
