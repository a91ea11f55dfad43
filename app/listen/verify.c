/* Checking one delivery's signature. It calls no gateway. */
#include "app/command.h"
#include "app/listen/signature.h"
#include "app/remote/arguments.h"
#include "app/remote/output.h"
#include "core/clock.h"
#include "core/units.h"

struct verify_flags {
    char *secret, *id, *timestamp, *signature;
    int64_t tolerance_ms;
};

#define AT(member) offsetof(struct verify_flags, member)

static const struct field verify_fields[] = {
    {"secret", FIELD_CUSTOM, AT(secret), .flags = FIELD_REQUIRED, .custom = &text_flag,
     .about = "The subscription's secret or public key, or @FILE"},
    {"id", FIELD_TEXT, AT(id), .max = KIB, .flags = FIELD_REQUIRED,
     .about = "The webhook-id header"},
    {"timestamp", FIELD_TEXT, AT(timestamp), .max = 64, .flags = FIELD_REQUIRED,
     .about = "The webhook-timestamp header"},
    {"signature", FIELD_TEXT, AT(signature), .max = 4 * KIB, .flags = FIELD_REQUIRED,
     .about = "The webhook-signature header"},
    TOLERANCE_FLAG(AT(tolerance_ms)),
    {0},
};

static bool verify(void *context, char *const *operands, struct problem *problem)
{
    const struct verify_flags *flags = context;
    g_autoptr(signing_key_t) key = signing_key_parse(flags->secret, problem);
    g_autoptr(GBytes) body =
        key ? argument_read_file(operands[0] ? operands[0] : "-", problem) : NULL;
    struct signed_message message = {flags->id, flags->timestamp, flags->signature,
                                     span_of_bytes(body)};
    if (!body || !signing_key_verify(key, &message, flags->tolerance_ms, problem))
        return false;
    output_line("The signature is valid.");
    return true;
}

const struct command verify_command = {
    .name = "verify",
    .operands = "[FILE]",
    .summary = "Checks the signature of a delivery.",
    .details = "The body comes from FILE, or standard input. It exits with 6, and says why, if the "
               "signature is not valid.",
    .examples = "postern verify body.json --secret @secret.txt --id evt_1a2d755f472000 \\\n"
                "  --timestamp 1798909064 --signature \"$SIGNATURE\" --tolerance 0",
    .flags = verify_fields,
    .size = sizeof(struct verify_flags),
    .run = verify,
};
