/* Messages for Slack's incoming webhooks. Safe on any thread. */
#pragma once

#include "subscriptions/template/template.h"

/* Refuses a template that Slack would refuse whatever the event. */
bool slack_check(const struct template *template, struct problem *problem);

/* Appends the message as JSON, or fails with the scope's problem. `template` may be NULL. */
bool slack_render(const struct template *template, struct scope *scope, GString *out);
