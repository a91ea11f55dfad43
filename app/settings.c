#include "app/settings.h"

#include "app/command.h"
#include "core/clock.h"
#include "http/page.h"
#include "subscriptions/network.h"

#include <limits.h>
#include <string.h>

#define AT(member) offsetof(struct settings, member)

static const char *networks_check(const char *text)
{
    g_autoptr(GArray) networks = networks_parse(text);
    return networks ? NULL : "must be address ranges, such as 10.0.0.0/8 or 127.0.0.1/32,::1/128";
}

static const char *public_url_check(const char *text)
{
    const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._~:/[]%";
    g_autoptr(GUri) url =
        text[strspn(text, plain)] ? NULL : g_uri_parse(text, G_URI_FLAGS_NONE, NULL);
    bool valid = url && g_uri_get_host(url) && *g_uri_get_host(url) &&
                 g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(url));
    return valid ? NULL
                 : "must be an http or https URL with no query, such as https://hooks.example.com";
}

const char *schema_check(const char *text)
{
    return g_ascii_islower(*text) && !text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS "_")]
               ? NULL
               : "must be lower-case letters, digits and _, starting with a letter";
}

static const char *proxy_check(const char *text)
{
    const char *const schemes[] = {"http", "https", "socks5", "socks5h", NULL};
    const char *scheme = strstr(text, "://") ? g_uri_peek_scheme(text) : NULL;
    return scheme && g_strv_contains(schemes, scheme)
               ? NULL
               : "must be an http, https, socks5 or socks5h URL, such as http://proxy:3128";
}

const struct field settings_fields[] = {
    {"listen", FIELD_TEXT, AT(listen), "127.0.0.1:8470", .max = 300,
     .about = "The address to serve on"},
    {"data", FIELD_TEXT, AT(data), DEFAULT_DATA_FOLDER, .max = PATH_MAX,
     .about = "The data folder"},
    DATABASE_FIELDS(AT(database), AT(database_schema), 0,
                    "Keep the data in PostgreSQL, shared with other nodes: postgres://..."),
    {"allow-network", FIELD_TEXT, AT(allow_network), .max = 65536, .flags = FIELD_LIST,
     .check = networks_check, .about = "Private ranges that deliveries may go to: CIDR[,CIDR]"},
    {"public-url", FIELD_TEXT, AT(public_url), .max = 1024, .check = public_url_check,
     .about = "Where subscribers reach this gateway, for completion URLs"},
    {"portal-origin", FIELD_TEXT, AT(portal_origin), .max = 4096, .flags = FIELD_LIST,
     .check = page_embedders_check, .about = "Sites that may frame the portal: ORIGIN[,ORIGIN]"},
    {"tls-cert", FIELD_TEXT, AT(tls_cert), .max = PATH_MAX,
     .about = "A PEM certificate and its chain, to serve https; SIGHUP reloads it"},
    {"tls-key", FIELD_TEXT, AT(tls_key), .max = PATH_MAX, .about = "That certificate's PEM key"},
    {"ca-file", FIELD_TEXT, AT(ca_file), .max = PATH_MAX,
     .about = "PEM authorities to trust besides the system's"},
    {"proxy", FIELD_TEXT, AT(proxy), .max = 1024, .check = proxy_check,
     .about = "A proxy for all deliveries"},
    {"dns-server", FIELD_TEXT, AT(dns_server), .max = 1024, .flags = FIELD_LIST,
     .about = "DNS servers to ask instead of the system's: IP[:PORT]"},
    {"retention", FIELD_DURATION, AT(retention_ms), "30d", .min = SECOND_MS, .max = 36500 * DAY_MS,
     .about = "How long finished events are kept"},
    {"max-disk", FIELD_SIZE, AT(max_disk_bytes), .min = 32 * MIB, .max = 65536 * GIB,
     .about = "The most that the data folder may hold"},
    {"max-payload", FIELD_SIZE, AT(max_payload_bytes), "1MiB", .min = KIB, .max = 16 * MIB,
     .about = "The largest payload"},
    {"max-connections", FIELD_INTEGER, AT(max_connections), "8000", .min = 1, .max = 1000000,
     .about = "Clients connected at once"},
    {"request-timeout", FIELD_DURATION, AT(request_timeout_ms), "30s", .min = 100, .max = HOUR_MS,
     .about = "How long a client may take to send a request"},
    {"publish-limit", FIELD_RATE, AT(publish_limit),
     .about = "Events for each tenant, such as 100/s"},
    {"require-event-types", FIELD_BOOL, AT(require_event_types),
     .about = "Refuse events whose type is not in the catalogue"},
    {"disable-after", FIELD_DURATION, AT(disable_after_ms), "5d", .min = 100, .max = 36500 * DAY_MS,
     .about = "The unbroken failure that disables a subscription"},
    {"delivery-threads", FIELD_INTEGER, AT(delivery_threads), .min = 1, .max = 64,
     .about = "Threads that send (one for each core, at most 8)"},
    {"secret-key-file", FIELD_TEXT, AT(secret_key_file), .max = PATH_MAX,
     .about = "A file with the key that encrypts secrets; or set POSTERN_SECRET_KEY"},
    {"log-format", FIELD_CHOICE, AT(log_format), "text", .choices = log_format_names,
     .about = "How lines on standard error are written: text or json"},
    {"snapshot-dir", FIELD_TEXT, AT(snapshots.folder), .max = PATH_MAX,
     .about = "A folder for periodic snapshots"},
    {"snapshot-every", FIELD_DURATION, AT(snapshots.every_ms), "1h", .min = 100, .max = 21 * DAY_MS,
     .about = "The time between snapshots"},
    {"snapshot-keep", FIELD_INTEGER, AT(snapshots.keep), "3", .min = 1, .max = 10000,
     .about = "How many snapshots to keep"},
    {0},
};
