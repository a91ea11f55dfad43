#include "http/tls.h"

#include "core/log.h"
#include "core/pem.h"
#include "core/span.h"

#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <microhttpd.h>
#include <string.h>
#include <time.h>

struct edition {
    char *certificate, *key;
    gnutls_certificate_credentials_t credentials;
    gnutls_x509_crt_t *chain;
    unsigned chain_length;
    char *pin;
};

struct tls {
    const char *certificate_file, *key_file;
    GSList *editions; /* the newest first; open connections may still use the others */
};

static void edition_free(void *data)
{
    struct edition *edition = data;
    for (unsigned i = 0; i < edition->chain_length; i++)
        gnutls_x509_crt_deinit(edition->chain[i]);
    gnutls_free(edition->chain);
    if (edition->credentials)
        gnutls_certificate_free_credentials(edition->credentials);
    g_free(edition->certificate);
    g_free(edition->key);
    g_free(edition->pin);
    g_free(edition);
}

static char *read_file(const char *flag, const char *path, struct problem *problem)
{
    g_autofree char *contents = NULL;
    g_autoptr(GError) error = NULL;
    if (!g_file_get_contents(path, &contents, NULL, &error)) {
        problem_set(problem, 500, NULL, "%s: %s.", flag, error->message);
        return NULL;
    }
    struct span text = span_trim(span_of_text(contents));
    return g_strdup_printf("%.*s\n", (int)text.size, text.data);
}

static bool read_files(const struct tls *tls, struct edition *edition, struct problem *problem)
{
    edition->certificate = read_file("--tls-cert", tls->certificate_file, problem);
    edition->key = edition->certificate ? read_file("--tls-key", tls->key_file, problem) : NULL;
    if (!edition->key)
        return false;
    const char *complaint = pem_check_certificates(edition->certificate);
    if (complaint)
        return problem_set(problem, 500, NULL, "--tls-cert: %s %s.", tls->certificate_file,
                           complaint);
    complaint = pem_check_key(edition->key, edition->certificate);
    return !complaint ||
           problem_set(problem, 500, NULL, "--tls-key: %s %s.", tls->key_file, complaint);
}

static bool load(struct edition *edition, struct problem *problem)
{
    gnutls_datum_t certificate = {(guchar *)edition->certificate,
                                  (unsigned)strlen(edition->certificate)};
    gnutls_datum_t key = {(guchar *)edition->key, (unsigned)strlen(edition->key)};
    int code = gnutls_certificate_allocate_credentials(&edition->credentials);
    if (code >= 0)
        code = gnutls_certificate_set_x509_key_mem(edition->credentials, &certificate, &key,
                                                   GNUTLS_X509_FMT_PEM);
    if (code >= 0)
        code = gnutls_certificate_get_x509_crt(edition->credentials, 0, &edition->chain,
                                               &edition->chain_length);
    if (code < 0)
        return problem_set(problem, 500, NULL, "--tls-cert and --tls-key cannot be used: %s",
                           gnutls_strerror(code));
    edition->pin = pem_pin(edition->certificate);
    if (gnutls_x509_crt_get_expiration_time(edition->chain[0]) < time(NULL))
        log_warning("The certificate in --tls-cert has expired, and clients will refuse it.");
    return true;
}

bool tls_reload(struct tls *tls, struct problem *problem)
{
    struct edition *edition = g_new0(struct edition, 1);
    bool loaded = read_files(tls, edition, problem) && load(edition, problem);
    if (loaded && (!tls->editions || strcmp(edition->certificate, tls_certificate(tls)) != 0))
        tls->editions = g_slist_prepend(tls->editions, edition);
    else
        edition_free(edition);
    return loaded;
}

struct tls *tls_open(const char *certificate_file, const char *key_file, struct problem *problem)
{
    struct tls *tls = g_new(struct tls, 1);
    *tls = (struct tls){certificate_file, key_file, NULL};
    bool loaded =
        certificate_file && key_file
            ? tls_reload(tls, problem)
            : problem_set(problem, 422, NULL, "Give both --tls-cert and --tls-key, or neither.");
    if (!loaded)
        g_clear_pointer(&tls, tls_free);
    return tls;
}

void tls_free(struct tls *tls)
{
    g_slist_free_full(tls->editions, edition_free);
    g_free(tls);
}

static const struct edition *current(const struct tls *tls)
{
    return tls->editions->data;
}

const char *tls_pin(const struct tls *tls)
{
    return current(tls)->pin;
}

const char *tls_certificate(const struct tls *tls)
{
    return current(tls)->certificate;
}

const char *tls_key(const struct tls *tls)
{
    return current(tls)->key;
}

char *tls_fitting_url(const struct tls *tls, const char *url)
{
    gnutls_x509_crt_t certificate = current(tls)->chain[0];
    g_autofree char *host = NULL;
    int port = 0;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) ||
        gnutls_x509_crt_check_hostname(certificate, host))
        return g_strdup(url);
    for (unsigned i = 0;; i++) {
        char name[256] = "";
        size_t size = sizeof name - 1;
        int kind = gnutls_x509_crt_get_subject_alt_name(certificate, i, name, &size, NULL);
        if (kind < 0)
            return g_strdup(url);
        if (kind == GNUTLS_SAN_DNSNAME && *name &&
            !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.")])
            return g_strdup_printf("https://%s:%d", name, port);
    }
}

static gnutls_session_t session_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

void tls_accept(const struct tls *tls, struct MHD_Connection *mhd)
{
    gnutls_credentials_set(session_of(mhd), GNUTLS_CRD_CERTIFICATE, current(tls)->credentials);
}

void tls_send_last(struct MHD_Connection *mhd, const GString *text)
{
    gnutls_record_send(session_of(mhd), text->str, text->len);
}
