#include "delivery/transport/identity.h"

#include "delivery/transport/errand.h"

#include <string.h>
#include <xxhash.h>

int64_t identity_of(const struct subscription *subscription)
{
    const struct tls_identity *tls = &subscription->tls;
    if (!tls->certificate && !tls->authorities)
        return 0;
    const char *const texts[] = {tls->certificate, tls->key, tls->authorities};
    uint64_t hash = (uint64_t)subscription->id;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        hash = XXH3_64bits_withSeed(texts[i], span_of_text(texts[i]).size, hash);
    return (int64_t)(hash | 1);
}

static void set_blob(CURL *handle, CURLoption option, char *text)
{
    if (text)
        curl_easy_setopt(handle, option, (&(struct curl_blob){text, strlen(text), CURL_BLOB_COPY}));
}

void identity_apply(CURL *handle, const struct transfer *transfer,
                    const struct transport_options *options)
{
    const struct tls_identity *tls = &transfer->subscription->tls;
    set_blob(handle, CURLOPT_SSLCERT_BLOB, tls->certificate);
    set_blob(handle, CURLOPT_SSLKEY_BLOB, tls->key);
    /* A private service often gets its tokens from a public one. */
    g_autofree char *joined = tls->authorities && !transfer_is_for_subscriber(transfer)
                                  ? authorities_join(tls->authorities, options->ca_file)
                                  : NULL;
    set_blob(handle, CURLOPT_CAINFO_BLOB, joined ? joined : tls->authorities);
}
