/* What a verified webhook is called as an event. The caller frees each result. */
#pragma once

#include "delivery/origins/source.h"
#include "delivery/origins/webhook.h"

/* Always a valid type, and never one of the gateway's own. */
char *label_type(const struct source *source, struct webhook *webhook);

/* A valid key, or NULL if the webhook has no subject. */
char *label_key(const struct source *source, struct webhook *webhook);

/* An idempotency key that no producer or other source can have, or NULL if there is no id. */
char *label_identity(const struct source *source, struct webhook *webhook);
