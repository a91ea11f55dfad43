/* The server's side of TLS, for hosts that each have a certificate of their own. */
#pragma once

#include <netinet/in.h>
#include <openssl/ssl.h>

struct tls;

/* The file holds an authority's certificate and key, in PEM. */
struct tls *tls_new(const char *authority_file);
void tls_free(struct tls *tls);

/* A certificate for the address, which the caller frees. */
X509 *tls_issue(const struct tls *tls, struct in_addr address);

/* A session that will make its handshake as it is read. The caller frees it. */
SSL *tls_accept(const struct tls *tls, X509 *certificate, int fd);

/* Like recv and send on a socket that does not block. */
ssize_t tls_receive(SSL *session, void *bytes, size_t size);
ssize_t tls_send(SSL *session, const void *bytes, size_t size);
