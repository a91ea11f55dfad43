#include "core/zone.h"

#include <pthread.h>
#include <stdbool.h>
#include <string.h>

/* GLib shares zones between threads under a lock of its own, which ThreadSanitizer cannot see. */
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *zones_folder(void)
{
    const char *folder = g_getenv("TZDIR");
    return folder ? folder : "/usr/share/zoneinfo";
}

/* Appends the entry of the folder `path` that has this name in any letter case. */
static bool descend(GString *path, const char *name)
{
    g_autoptr(GDir) folder = g_dir_open(path->str, 0, NULL);
    for (const char *entry; folder && (entry = g_dir_read_name(folder));) {
        /* In lower case are tables, "localtime", and copies that count leap seconds. */
        if (g_ascii_isupper(*entry) && g_ascii_strcasecmp(entry, name) == 0) {
            g_string_append_printf(path, "/%s", entry);
            return true;
        }
    }
    return false;
}

/* GLib alone would also take paths, offsets and POSIX rules, in which "UTC+2" lies to the west. */
char *zone_find(const char *name)
{
    if (g_ascii_strcasecmp(name, "UTC") == 0)
        return g_strdup("UTC");
    g_autoptr(GString) path = g_string_new(zones_folder());
    size_t start = path->len + 1;
    g_auto(GStrv) parts = g_strsplit(name, "/", 0);
    for (char **part = parts; *part; part++)
        if (!descend(path, *part))
            return NULL;
    return g_file_test(path->str, G_FILE_TEST_IS_REGULAR) ? g_strdup(path->str + start) : NULL;
}

GTimeZone *zone_load(const char *name)
{
    g_autofree char *found = zone_find(name);
    if (!found || strcmp(found, "UTC") == 0)
        return found ? g_time_zone_new_utc() : NULL;
    /* By path, or GLib would read "EST5EDT" as a rule and not from tzdata. */
    g_autofree char *path = g_build_filename(zones_folder(), found, NULL);
    pthread_mutex_lock(&cache_lock);
    GTimeZone *zone = g_time_zone_new_identifier(path);
    pthread_mutex_unlock(&cache_lock);
    return zone;
}

void zone_release(GTimeZone *zone)
{
    pthread_mutex_lock(&cache_lock);
    g_time_zone_unref(zone);
    pthread_mutex_unlock(&cache_lock);
}
