/* The outcome of a run, as the harness reads it. */
#pragma once

#include "ledger.h"

/* Prints one line of JSON on standard output. */
void result_print(const struct ledger *ledger);

/* Whether everything arrived, unchanged and properly signed. Duplicates are allowed. */
bool result_is_sound(const struct ledger *ledger);
