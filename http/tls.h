/* The listener's certificate and key. Belongs to the server's thread. */
#pragma once

#include "core/answer.h"

struct tls;
struct MHD_Connection;

/* The paths must outlive it. Returns NULL with a problem. */
struct tls *tls_open(const char *certificate_file, const char *key_file, struct problem *problem);

/* Only after the server has stopped. */
void tls_free(struct tls *tls);

/* Reads the files again, for connections to come. After a failure nothing has changed. */
bool tls_reload(struct tls *tls, struct problem *problem);

/* The hash of the current public key, as curl's --pinnedpubkey takes it. */
const char *tls_pin(const struct tls *tls);

/* `url`, with a host that the certificate is for if it has one. The caller frees it. */
char *tls_fitting_url(const struct tls *tls, const char *url);

/* For the server: the texts in PEM form, and the readying of each new connection. */
const char *tls_certificate(const struct tls *tls);
const char *tls_key(const struct tls *tls);
void tls_accept(const struct tls *tls, struct MHD_Connection *mhd);

/* Sends what the socket will take at once, past libmicrohttpd, on a connection about to close. */
void tls_send_last(struct MHD_Connection *mhd, const GString *text);
