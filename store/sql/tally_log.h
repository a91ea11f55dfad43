/* The log of tallies; see store/tallies.h. */
#pragma once

#include "store/sql/sql.h"

struct tally_log *tally_log_new(void);
void tally_log_free(struct tally_log *log);

/* What the open transaction has changed. */
struct tallies *tally_log_changes(struct store *store);

/* Before a commit: appends the changes, and sums the log up if it has grown long. */
void tally_log_tend(struct store *store);

/* After a transaction that failed. */
void tally_log_forget(struct tally_log *log);
