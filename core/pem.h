/* Checking certificates and keys in PEM form. Each returns what is wrong, or NULL. Any thread. */
#pragma once

/* One certificate or several, and no private key. */
const char *pem_check_certificates(const char *text);

/* A private key that needs no passphrase, and belongs to the first of `certificates`. */
const char *pem_check_key(const char *text, const char *certificates);
