/* A stored token or portal link. Only the hash of its secret is kept. For a store's thread. */
#pragma once

#include "core/actor.h"
#include "core/fields.h"
#include "store/store.h"

#define ID_TOKEN "tok_"

enum { DIGEST_TEXT_SIZE = 65 };

/* Start with a zeroed one. `g_auto(token_t)` clears it at the end of the scope. */
struct token {
    struct actor grant;
    int64_t lifetime_ms; /* another way for a user to give the expiry */
    char *digest;
    int64_t created_by;
    int64_t created_ms;
};

extern const struct field token_fields[];

void token_clear(struct token *token);

typedef struct token token_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(token_t, token_clear)

/* Any thread. */
void token_digest(struct span secret, char digest[DIGEST_TEXT_SIZE]);

/*
 * Stores a token whose grant is filled in, but gives it no more than its maker has: a tenant or an
 * expiry that is left out is the maker's. Returns the secret, which the caller frees, or NULL.
 */
char *token_issue(struct store *store, struct token *token, const struct actor *maker,
                  int64_t now_ms, struct problem *problem);

/* Finds a token or a portal link. */
bool token_load(struct store *store, int64_t id, struct token *token);

/* Does nothing if there is no such token or link. */
void token_revoke(struct store *store, int64_t id);
