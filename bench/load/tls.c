#include "tls.h"

#include "fatal.h"

#include <arpa/inet.h>
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <signal.h>

enum { VALID_SECONDS = 86400 };

struct tls {
    SSL_CTX *context;
};

struct tls *tls_new(const char *authority_file)
{
    struct tls *tls = g_new(struct tls, 1);

    tls->context = SSL_CTX_new(TLS_server_method());
    if (!SSL_CTX_use_certificate_file(tls->context, authority_file, SSL_FILETYPE_PEM) ||
        !SSL_CTX_use_PrivateKey_file(tls->context, authority_file, SSL_FILETYPE_PEM))
        fatal("%s must hold a certificate and its key", authority_file);
    SSL_CTX_set_read_ahead(tls->context, 1);
    SSL_CTX_set_mode(tls->context, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
    /* OpenSSL writes without MSG_NOSIGNAL. */
    (void)signal(SIGPIPE, SIG_IGN);
    return tls;
}

void tls_free(struct tls *tls)
{
    SSL_CTX_free(tls->context);
    g_free(tls);
}

/* Every host has the authority's key, which a client cannot profit from. */
X509 *tls_issue(const struct tls *tls, struct in_addr address)
{
    EVP_PKEY *key = SSL_CTX_get0_privatekey(tls->context);
    g_autofree char *name = g_strconcat("IP:", inet_ntoa(address), NULL);
    X509_EXTENSION *names = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, name);
    X509 *certificate = X509_new();

    if (!X509_set_version(certificate, X509_VERSION_3) ||
        !ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), address.s_addr) ||
        !X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                    MBSTRING_ASC, (const unsigned char *)name, -1, -1, 0) ||
        !X509_set_issuer_name(certificate,
                              X509_get_subject_name(SSL_CTX_get0_certificate(tls->context))) ||
        !X509_gmtime_adj(X509_getm_notBefore(certificate), -VALID_SECONDS) ||
        !X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_SECONDS) ||
        !X509_set_pubkey(certificate, key) || !X509_add_ext(certificate, names, -1) ||
        !X509_sign(certificate, key, EVP_sha256()))
        fatal("cannot make a certificate for %s", name);
    X509_EXTENSION_free(names);
    return certificate;
}

SSL *tls_accept(const struct tls *tls, X509 *certificate, int fd)
{
    SSL *session = SSL_new(tls->context);

    if (!session || !SSL_use_certificate(session, certificate) || !SSL_set_fd(session, fd))
        fatal("cannot start a TLS session");
    SSL_set_accept_state(session);
    return session;
}

static ssize_t as_system_call(const SSL *session, int result)
{
    if (result > 0)
        return result;
    int error = SSL_get_error(session, result);
    ERR_clear_error();
    errno = error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return -1;
}

ssize_t tls_receive(SSL *session, void *bytes, size_t size)
{
    return as_system_call(session, SSL_read(session, bytes, (int)size));
}

ssize_t tls_send(SSL *session, const void *bytes, size_t size)
{
    return as_system_call(session, SSL_write(session, bytes, (int)size));
}
