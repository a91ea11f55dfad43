/* What the commands that call a gateway share: its JSON answers, its lists, and --json. */
#pragma once

#include "app/client.h"
#include "app/remote/arguments.h"
#include "app/remote/output.h"

/* The first member of such a command's flags, described by REMOTE_FLAGS. */
struct remote_flags {
    struct client_options client;
    bool json;
};

/* clang-format off */
#define REMOTE_FLAGS                                                                               \
    {"json", FIELD_BOOL, offsetof(struct remote_flags, json), .flags = FIELD_HIDDEN,               \
     .about = "Write JSON, one object on each line"},                                              \
    CLIENT_FLAGS(offsetof(struct remote_flags, client))
/* clang-format on */

/* For a command that has no others; and the same without --json. */
extern const struct field remote_fields[], gateway_fields[];

/* Set the first two members, and zero the rest. The gateway is looked for at the first call. */
struct remote {
    const struct remote_flags *flags;
    struct problem *problem;
    struct client *client;
    struct span answer; /* valid until the next call */
};

void remote_clear(struct remote *remote);

typedef struct remote remote_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(remote_t, remote_clear)

/* Each of these returns false with the remote's problem set. */
bool remote_open(struct remote *remote);
bool remote_send(struct remote *remote, const struct client_call *call);

/* The answer must be JSON, or empty. */
bool remote_ask(struct remote *remote, const struct client_call *call);

/* The same for a plain request. `body` may be NULL. */
bool remote_call(struct remote *remote, const char *method, const char *body,
                 const char *path_format, ...) G_GNUC_PRINTF(4, 5);

/* Prints the items of a list, across its pages, up to `limit` if that is not zero. */
bool remote_list(struct remote *remote, const char *path, const struct column *columns,
                 int64_t limit);

/* Prints the answer: whole with --json, and otherwise as a record, or only the value at `path`. */
bool remote_show(const struct remote *remote, const char *path);

/* The id of the subscription with this id or name, to be freed. `tenant` may be NULL. */
char *remote_find_subscription(struct remote *remote, const char *wanted, const char *tenant);

/* Prints the event that is the answer. If it was `awaited`, fails unless it has completed. */
bool remote_show_outcome(const struct remote *remote, bool awaited);

/* The same after waiting up to `wait_ms` for it to end. */
bool remote_await(struct remote *remote, int64_t wait_ms);

/* Prints what verifies the subscription that is the answer: its public key, or else its secret. */
bool remote_show_key(const struct remote *remote);

extern const struct column delivery_columns[];
