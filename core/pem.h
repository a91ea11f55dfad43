/* Certificates and keys in PEM form, on any thread. A check returns what is wrong, or NULL. */
#pragma once

/* One certificate or several, and no private key. */
const char *pem_check_certificates(const char *text);

/* A private key that needs no passphrase, and belongs to the first of `certificates`. */
const char *pem_check_key(const char *text, const char *certificates);

/* "sha256//" and the hash of the public key in the first of checked `certificates`, to be freed. */
char *pem_pin(const char *certificates);
