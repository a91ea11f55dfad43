#include "delivery/transport/errand.h"

struct errand *errand_new(struct subscription *subscription, const struct target *target,
                          const char *method)
{
    static const atomic_bool never;
    struct errand *errand = g_new(struct errand, 1);
    *errand = (struct errand){
        .transfer = {subscription_ref(subscription), .errand = errand, .halted = &never},
        .target = target,
        .method = method,
        .url = g_strdup(target->url),
        .headers = g_ptr_array_new_with_free_func(g_free),
    };
    return errand;
}

void errand_free(struct errand *errand)
{
    transfer_clear(&errand->transfer);
    g_free(errand->url);
    g_ptr_array_unref(errand->headers);
    if (errand->form)
        g_string_free(errand->form, TRUE);
    g_free(errand->allowed_origin);
    g_free(errand->allowed_rate);
    g_free(errand);
}

void errand_add_header(struct errand *errand, const char *name, const char *value)
{
    g_ptr_array_add(errand->headers, g_strconcat(name, ": ", value, NULL));
}

struct span errand_answer(const struct errand *errand)
{
    const GString *body = errand->transfer.body;
    return body ? span_trim((struct span){body->str, body->len}) : span_of_text("");
}

const struct target *transfer_target(const struct transfer *transfer)
{
    return transfer->errand ? transfer->errand->target : &transfer->subscription->target;
}

bool transfer_is_for_subscriber(const struct transfer *transfer)
{
    return transfer_target(transfer) == &transfer->subscription->target;
}
