/* The receiving end of pushed deliveries: checks each, enters it in the ledger and answers 204. */
#pragma once

#include "run.h"

struct subscriber;

struct subscriber *subscriber_new(const struct run *run);
void subscriber_free(struct subscriber *subscriber);

/* False while a delivery waits out --answer-ms. */
bool subscriber_has_answered(const struct subscriber *subscriber);
