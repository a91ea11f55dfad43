/* An endpoint's secret and its own headers. */
#pragma once

#include <jansson.h>

enum { SECRET_TEXT_MAX = 256 };

/* A secret as subscriptions take it. Svix lets its prefix be left out. */
json_t *credentials_secret(const char *text);
