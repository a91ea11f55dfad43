/* Asking a URL whether it wants a subscription's traffic, before any is sent. Main thread. */
#pragma once

#include "delivery/lane.h"

/* On each turn of a lane whose URL is unproven: asks, if that is due. The answer is stored. */
void proof_pursue(struct lane *lane);
