/* The commands that work on a running gateway, and those that receive from one. */
#pragma once

#include "app/command.h"

extern const struct command publish_command, subscribe_command, tail_command, replay_command,
    status_command, api_command, listen_command, verify_command;

extern const struct command subscriptions_command, subscriptions_show_command,
    subscriptions_update_command, subscriptions_pause_command, subscriptions_resume_command,
    subscriptions_delete_command, subscriptions_test_command, subscriptions_secret_command,
    subscriptions_rotate_command;

extern const struct command events_command, events_show_command, events_attempts_command,
    events_explain_command, events_payload_command, events_cancel_command;

extern const struct command token_command, token_create_command, token_revoke_command,
    token_portal_command, token_show_command;
