/* Whether a webhook comes from whoever has its source's secret. Each fails with a 401. */
#pragma once

#include "delivery/origins/source.h"
#include "delivery/origins/webhook.h"

bool verify_signature(const struct source *source, struct webhook *webhook, int64_t now_ms,
                      struct problem *problem);

/* `given` is a bare token, or the value of an Authorization header. It may be NULL. */
bool verify_token(const struct source *source, const char *given, int64_t now_ms,
                  struct problem *problem);
