#include "app/configuration/commands.h"
#include "app/configuration/convert.h"
#include "app/remote/remote.h"
#include "core/event.h"

struct dump_flags {
    struct remote_flags remote;
    bool secrets;
    char *tenant;
};

static const struct field dump_fields[] = {
    {"secrets", FIELD_BOOL, offsetof(struct dump_flags, secrets),
     .about = "Write the secrets themselves, and not ***"},
    {"tenant", FIELD_TEXT, offsetof(struct dump_flags, tenant), .max = TENANT_MAX,
     .about = "Only what this tenant has"},
    CLIENT_FLAGS(offsetof(struct dump_flags, remote.client)),
    {0},
};

static bool dump(void *flags, char *const *operands G_GNUC_UNUSED, struct problem *problem)
{
    g_auto(remote_t) remote = {flags, .problem = problem};
    g_autoptr(GString) path = g_string_new("/v1/configuration");
    flags_append_query(dump_fields, flags, path);
    if (!remote_call(&remote, "GET", NULL, "%s", path->str))
        return false;
    g_autoptr(GString) yaml = g_string_new(NULL);
    json_to_yaml(remote.answer, yaml);
    return output_bytes((struct span){yaml->str, yaml->len}, problem);
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Writes the gateway's configuration as a file for apply.",
    .details =
        "Fields at their defaults are left out. A secret is written as ***, which keeps it on "
        "this gateway; for another, put ${NAME} in its place, or use --secrets.",
    .examples = "postern dump > postern.yaml\npostern dump --secrets --tenant acme",
    .flags = dump_fields,
    .size = sizeof(struct dump_flags),
    .run = dump,
};
