/* Printing the gateway's answer to a configuration. */
#pragma once

#include "app/configuration/outline.h"

#include <jansson.h>

/* Masks the values of each changed field for which the file uses a variable. */
void changes_conceal(json_t *answer, const struct outline *outline);

void changes_print(const json_t *answer);
