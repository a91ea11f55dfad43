/* IANA time zones, from the system's tzdata. Safe on any thread. */
#pragma once

#include <glib.h>

/* The zone's name as tzdata spells it, in whatever case it was given; or NULL. Free it. */
char *zone_find(const char *name);

/* NULL unless zone_find knows the name. The caller releases it. */
GTimeZone *zone_load(const char *name);
void zone_release(GTimeZone *zone);
