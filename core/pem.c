#include "core/pem.h"

#include <glib.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <stdbool.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

/* Given in place of a passphrase, so that OpenSSL does not ask for one at the terminal. */
static char no_passphrase[] = "";

static size_t count_blocks(const char *text)
{
    size_t count = 0;
    for (; (text = strstr(text, "-----BEGIN ")); text++)
        count++;
    return count;
}

const char *pem_check_certificates(const char *text)
{
    if (strstr(text, "PRIVATE KEY-----"))
        return "holds a private key, and must hold only certificates";
    g_autoptr(BIO) input = BIO_new_mem_buf(text, -1);
    size_t count = 0;
    for (X509 *certificate; (certificate = PEM_read_bio_X509(input, NULL, NULL, no_passphrase));
         count++)
        X509_free(certificate);
    ERR_clear_error();
    if (count == 0)
        return "must be the text of a certificate in PEM form, from -----BEGIN CERTIFICATE----- "
               "on and with its line breaks";
    return count == count_blocks(text) ? NULL : "has a part that is damaged, or is no certificate";
}

const char *pem_check_key(const char *text, const char *certificates)
{
    if (strstr(text, "BEGIN ENCRYPTED ") || strstr(text, ",ENCRYPTED"))
        return "has a passphrase; remove that with openssl pkey";
    g_autoptr(BIO) key_input = BIO_new_mem_buf(text, -1);
    g_autoptr(BIO) certificate_input = BIO_new_mem_buf(certificates, -1);
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(key_input, NULL, NULL, no_passphrase);
    g_autoptr(X509) certificate = PEM_read_bio_X509(certificate_input, NULL, NULL, no_passphrase);
    bool paired = key && certificate && X509_check_private_key(certificate, key) == 1;
    ERR_clear_error();
    if (!key)
        return "must be the text of a private key in PEM form, with its line breaks";
    return paired ? NULL : "is not the key of the certificate, which must be first in its chain";
}

char *pem_pin(const char *certificates)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(certificates, -1);
    g_autoptr(X509) certificate = PEM_read_bio_X509(input, NULL, NULL, no_passphrase);
    guchar *key = NULL, hash[SHA256_DIGEST_LENGTH];
    int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &key);
    g_assert(size > 0);
    g_autofree char *encoded = g_base64_encode(SHA256(key, (size_t)size, hash), sizeof hash);
    OPENSSL_free(key);
    return g_strconcat("sha256//", encoded, NULL);
}
