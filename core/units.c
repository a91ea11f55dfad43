#include "core/units.h"

#include "core/clock.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* Largest first. Formatting takes the first unit that divides the value. */
struct unit {
    const char *name;
    int64_t scale;
};

static const struct unit durations[] = {
    {"d", DAY_MS}, {"h", HOUR_MS}, {"m", MINUTE_MS}, {"min", MINUTE_MS},
    {"s", 1000},   {"sec", 1000},  {"ms", 1},        {NULL, 0},
};

static const struct unit sizes[] = {
    {"TiB", 1024 * GIB}, {"GiB", GIB},    {"MiB", MIB}, {"KiB", KIB}, {"B", 1},
    {"T", 1024 * GIB},   {"G", GIB},      {"M", MIB},   {"K", KIB},   {"TB", 1000000000000},
    {"GB", 1000000000},  {"MB", 1000000}, {"KB", 1000}, {"", 1},      {NULL, 0},
};

static const struct unit *unit_find(const struct unit *units, const char *name)
{
    name += strspn(name, " ");
    for (; units->name; units++)
        if (g_ascii_strcasecmp(units->name, name) == 0)
            return units;
    return NULL;
}

static bool quantity_parse(const struct unit *units, const char *text, int64_t *value)
{
    if (strcmp(text, "0") == 0) {
        *value = 0;
        return true;
    }
    /* strtod alone would also take signs, exponents, hexadecimal and "inf". */
    size_t digits = strspn(text, "0123456789.");
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);
    const struct unit *unit = unit_find(units, text + digits);
    if (digits == 0 || end != text + digits || !unit || number * (double)unit->scale > 1e17)
        return false;
    double rounded_up = number * (double)unit->scale + 0.5;
    *value = (int64_t)rounded_up;
    return true;
}

static const char *quantity_format(const struct unit *units, int64_t value, char *text)
{
    while (value % units->scale != 0)
        units++;
    g_snprintf(text, UNIT_TEXT_SIZE, "%" PRId64 "%s", value / units->scale,
               value ? units->name : "");
    return text;
}

bool duration_parse(const char *text, int64_t *duration_ms)
{
    return quantity_parse(durations, text, duration_ms);
}

const char *duration_format(int64_t duration_ms, char text[UNIT_TEXT_SIZE])
{
    return quantity_format(durations, duration_ms, text);
}

bool size_parse(const char *text, int64_t *bytes)
{
    return quantity_parse(sizes, text, bytes);
}

const char *size_format(int64_t bytes, char text[UNIT_TEXT_SIZE])
{
    return quantity_format(sizes, bytes, text);
}

bool rate_parse(const char *text, struct rate *rate)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    if (g_strv_length(parts) != 2 ||
        !g_ascii_string_to_signed(g_strstrip(parts[0]), 10, 1, 1000000, &rate->count, NULL))
        return false;

    const struct unit *unit = unit_find(durations, g_strstrip(parts[1]));
    if (unit)
        rate->period_ms = unit->scale;
    else if (!duration_parse(parts[1], &rate->period_ms))
        return false;
    return rate->period_ms > 0 && rate->period_ms <= DAY_MS &&
           rate->count <= rate->period_ms * 1000;
}

const char *rate_format(struct rate rate, char text[UNIT_TEXT_SIZE])
{
    char period[UNIT_TEXT_SIZE];
    duration_format(rate.period_ms, period);
    bool single = period[0] == '1' && !g_ascii_isdigit(period[1]);
    g_snprintf(text, UNIT_TEXT_SIZE, "%" PRId64 "/%s", rate.count, period + single);
    return text;
}

const char *integer_format(int64_t value, char text[INTEGER_TEXT_SIZE])
{
    char digits[INTEGER_TEXT_SIZE] = "";
    char *first = digits + sizeof digits - 1;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        *--first = '-';
    g_stpcpy(text, first);
    return text;
}
