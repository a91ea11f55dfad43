/* The message for a Slack subscription that has no template. */
#pragma once

#include "subscriptions/template/placeholder.h"

/* Appends Slack markup of under 4,000 characters: the type, a headline and the first fields. */
void digest_write(struct scope *scope, GString *markup);
