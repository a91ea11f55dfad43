/* What Slack allows at each place of a message. */
#pragma once

#include "subscriptions/template/template.h"

enum { SLACK_TEXT_MAX = 40000, SLACK_BLOCKS_MAX = 50 };

struct slack_rule {
    size_t length_max;
    bool markup; /* Slack reads &, < and > in it as markup */
};

struct slack_rule slack_rule_of(const struct shape *string);

/* The width of a string's own text, without its placeholders. */
size_t slack_own_width(const struct shape *string);

/* The `type` of an object of Block Kit; empty if it has none, or is NULL. */
struct span slack_type_of(const struct shape *object);
