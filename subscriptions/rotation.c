#include "subscriptions/rotation.h"

#define AT(member) offsetof(struct rotation, member)

struct rotation {
    int64_t overlap_ms;
    struct secret secret;
    int signing; /* one more than an enum signing, or 0 */
};

static const char *const signing_choices[] = {"", SIGNING_NAMES, NULL};

const struct field rotation_fields[] = {
    {"overlap", FIELD_DURATION, AT(overlap_ms), "24h", .max = 90 * DAY_MS,
     .about = "How long the earlier secrets go on signing"},
    {"secret", FIELD_CUSTOM, AT(secret), .custom = &secret_field,
     .about = "The new secret, if it is not to be generated"},
    {"signing", FIELD_CHOICE, AT(signing), .choices = signing_choices,
     .about = "The kind of secret to generate, if it is to change"},
    {0},
};

static bool rotate(struct subscription *subscription, struct rotation *rotation, int64_t now_ms,
                   struct problem *problem)
{
    enum signing signing =
        rotation->signing ? (enum signing)(rotation->signing - 1) : subscription->signing;
    if (!rotation->secret.key)
        secret_generate(&rotation->secret, signing);
    if ((rotation->signing && !secret_suits(&rotation->secret, signing, problem)) ||
        !secret_retire(&subscription->secret, &subscription->retired_secrets, now_ms,
                       now_ms + rotation->overlap_ms, problem))
        return false;
    subscription->secret = rotation->secret;
    subscription->signing = secret_signing(&subscription->secret);
    subscription->updated_ms = now_ms;
    rotation->secret = (struct secret){0};
    return true;
}

bool subscription_rotate(struct subscription *subscription, const json_t *document, int64_t now_ms,
                         struct problem *problem)
{
    struct rotation rotation = {0};
    bool rotated = fields_parse(rotation_fields, &rotation, document, problem) &&
                   rotate(subscription, &rotation, now_ms, problem);
    fields_clear(rotation_fields, &rotation);
    return rotated;
}
