/* The tokens in force, in memory. It also deletes those that have expired. Main thread. */
#pragma once

#include "delivery/engine.h"

struct keyring *keyring_new(struct engine *engine);
void keyring_free(struct keyring *keyring);

/* Lends the actor that a secret stands for, which may have expired, or returns NULL. */
const struct actor *keyring_identify(void *engine, struct span secret);
