/* How a subscription's URL shows that it wants the traffic, and what it has said. */
#pragma once

#include "core/units.h"

enum proof_method { PROOF_NONE, PROOF_OPTIONS, PROOF_ECHO };

struct proof {
    enum proof_method method;
    int64_t proven_ms;        /* 0 until it is */
    char *error;              /* why not, or NULL */
    char *origin;             /* the name that the handshake allowed, or NULL */
    struct rate allowed_rate; /* by the handshake */
};
