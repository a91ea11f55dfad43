/* The commands that keep a gateway's configuration in a file. */
#pragma once

#include "app/command.h"

extern const struct command apply_command, dump_command;
