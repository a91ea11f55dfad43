#include "subscriptions/network.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <string.h>

struct network {
    struct address base;
    unsigned bits;
};

enum { MAPPED_BYTES = 12, MAPPED_BITS = 8 * MAPPED_BYTES };

static const struct network ipv4 = {{{[10] = 0xff, [11] = 0xff}}, MAPPED_BITS};
static const struct network nat64 = {{{0x00, 0x64, 0xff, 0x9b}}, MAPPED_BITS};
static const struct network global_ipv6 = {{{0x20}}, 3};

/* IANA's special-purpose ranges, and one cloud's host service that stands outside them. */
static const char special_ranges[] =
    "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12,"
    "192.0.0.0/24, 192.0.2.0/24, 192.88.99.0/24, 192.168.0.0/16, 198.18.0.0/15, 198.51.100.0/24,"
    "203.0.113.0/24, 224.0.0.0/3, 168.63.129.16/32,"
    "2001::/23, 2001:db8::/32, 2002::/16, 3fff::/20";
static GArray *special;

static bool contains(const struct network *network, const struct address *address)
{
    unsigned whole = network->bits / 8;
    unsigned rest = network->bits % 8;
    return memcmp(network->base.bytes, address->bytes, whole) == 0 &&
           (rest == 0 || (network->base.bytes[whole] ^ address->bytes[whole]) >> (8 - rest) == 0);
}

static bool any_contains(const GArray *networks, const struct address *address)
{
    for (guint i = 0; networks && i < networks->len; i++) {
        const struct network *network = &g_array_index(networks, struct network, i);
        /* A wide IPv6 range such as ::/0 does not take in IPv4. */
        if (contains(network, address) &&
            (network->bits >= MAPPED_BITS || !contains(&ipv4, address)))
            return true;
    }
    return false;
}

static struct address map_ipv4(const void *bytes)
{
    struct address address = ipv4.base;
    memcpy(address.bytes + MAPPED_BYTES, bytes, 4);
    return address;
}

bool address_parse(const char *text, struct address *address)
{
    bool bracketed = text[0] == '[' && g_str_has_suffix(text, "]");
    g_autofree char *bare = bracketed ? g_strndup(text + 1, strlen(text) - 2) : g_strdup(text);
    *address = ipv4.base;
    return inet_pton(AF_INET, bare, address->bytes + MAPPED_BYTES) == 1 ||
           inet_pton(AF_INET6, bare, address->bytes) == 1;
}

bool address_from_socket(const struct sockaddr *socket, struct address *address)
{
    if (socket->sa_family == AF_INET)
        *address = map_ipv4(&((const struct sockaddr_in *)socket)->sin_addr);
    else if (socket->sa_family == AF_INET6)
        memcpy(address->bytes, &((const struct sockaddr_in6 *)socket)->sin6_addr, 16);
    return socket->sa_family == AF_INET || socket->sa_family == AF_INET6;
}

const char *address_format(const struct address *address, bool brackets,
                           char text[ADDRESS_TEXT_SIZE])
{
    if (contains(&ipv4, address))
        return inet_ntop(AF_INET, address->bytes + MAPPED_BYTES, text, ADDRESS_TEXT_SIZE);
    char bare[INET6_ADDRSTRLEN];
    inet_ntop(AF_INET6, address->bytes, bare, sizeof bare);
    g_snprintf(text, ADDRESS_TEXT_SIZE, brackets ? "[%s]" : "%s", bare);
    return text;
}

static bool network_parse(char *text, struct network *network)
{
    char *slash = strchr(text, '/');
    if (slash)
        *slash = '\0';
    unsigned offset = strchr(text, ':') ? 0 : MAPPED_BITS;
    guint64 bits = 128 - offset;
    if (!address_parse(text, &network->base) ||
        (slash && !g_ascii_string_to_unsigned(slash + 1, 10, 0, bits, &bits, NULL)))
        return false;
    network->bits = offset + (unsigned)bits;
    return true;
}

GArray *networks_parse(const char *text)
{
    g_autoptr(GArray) networks = g_array_new(FALSE, FALSE, sizeof(struct network));
    g_auto(GStrv) parts = g_strsplit_set(text, ", ", -1);
    for (char **part = parts; *part; part++) {
        struct network network;
        if (!**part)
            continue;
        if (!network_parse(*part, &network))
            return NULL;
        g_array_append_val(networks, network);
    }
    return g_steal_pointer(&networks);
}

static void parse_special(void)
{
    special = networks_parse(special_ranges);
}

bool network_allows(const GArray *allowed, const struct address *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_special);

    if (any_contains(allowed, address))
        return true;
    /* A NAT64 address leads to the IPv4 address at its end. */
    struct address target =
        contains(&nat64, address) ? map_ipv4(address->bytes + MAPPED_BYTES) : *address;
    return (contains(&ipv4, &target) || contains(&global_ipv6, &target)) &&
           !any_contains(special, &target);
}

const char *network_refusal(const struct address *address, char text[REFUSAL_TEXT_SIZE])
{
    char shown[ADDRESS_TEXT_SIZE];
    address_format(address, false, shown);
    g_snprintf(text, REFUSAL_TEXT_SIZE,
               "%s is a private or loopback address; to deliver there, start Postern with "
               "--allow-network %s/%d",
               shown, shown, contains(&ipv4, address) ? 32 : 128);
    return text;
}
