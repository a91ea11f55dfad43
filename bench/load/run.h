/* What the parts of one run share. main owns all of it, and there is only one thread. */
#pragma once

#include "ledger.h"
#include "loop.h"
#include "options.h"
#include "payloads.h"

struct run {
    const struct options *options;
    struct loop *loop;
    struct payloads *payloads;
    struct ledger *ledger;
};
