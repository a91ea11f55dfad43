/* The operator's token and secret key. Neither is ever a flag, which any user could read. */
#pragma once

#include "core/answer.h"
#include "core/crypto.h"
#include "store/store.h"

/*
 * POSTERN_TOKEN, or else the token in the data folder, which is made on first use. `file` is set
 * to where that is, or to NULL. The caller frees both. Returns NULL with a problem.
 */
char *credentials_token(const char *folder, char **file, struct problem *problem);

/*
 * Replaces a token from `file`, here and there, with the one in the database. If there is none, or
 * the file has been changed since the last time, the database takes this one.
 */
bool credentials_share_token(const struct store_place *place, const char *file, char **token,
                             struct problem *problem);

/* POSTERN_TOKEN, or else the token that is in `folder`, if that is given. NULL with a problem. */
char *credentials_find_token(const char *folder, struct problem *problem);

/* Leaves the gateway's address beside its token, for commands to find. It may fail silently. */
void credentials_keep_url(const char *folder, const char *url);

/* The address that a gateway last had on this folder, to be freed; or NULL. */
char *credentials_find_url(const char *folder);

/* The same two for the hash of the listener's public key, which is NULL without TLS. */
void credentials_keep_pin(const char *folder, const char *pin);
char *credentials_find_pin(const char *folder);

/* Derives a key from the text in `file`, or else in POSTERN_SECRET_KEY, if there is either. */
bool credentials_secret_key(const char *file, uint8_t key[KEY_SIZE], bool *present,
                            struct problem *problem);
