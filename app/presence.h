/*
 * How a gateway makes itself known on its own machine, and how commands find it. A running gateway
 * holds a lock on a note in its user's runtime folder, so one that was killed is not mistaken.
 */
#pragma once

#include "core/answer.h"

struct presence;

/* Leaves the note, and tells systemd, if that started it, that it is ready. It fails silently. */
struct presence *presence_announce(const char *data_folder);
void presence_withdraw(struct presence *presence);

/*
 * The data folder of the gateway that a command means when it names none: the one in the working
 * folder, the one that this user is running, or the system's. To be freed; NULL with a problem.
 */
char *presence_find(struct problem *problem);
