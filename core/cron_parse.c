#include "core/clock.h"
#include "core/cron.h"

#include <string.h>

enum { SUNDAY_LAST = 7, NAME_LETTERS = 3 };

static const char *const month_names[] = {
    "January", "February",  "March",   "April",    "May",      "June", "July",
    "August",  "September", "October", "November", "December", NULL,
};
static const char *const weekday_names[] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", NULL,
};

static const struct part {
    const char *name;
    int min, max;
    const char *const *names; /* of the values from `min` on */
    const char *others;       /* what else it takes, for messages */
} parts[CRON_PARTS] = {
    {"second", 0, 59, NULL, ""},
    {"minute", 0, 59, NULL, ""},
    {"hour", 0, 23, NULL, ""},
    {"day of the month", 1, 31, NULL, ", or L for the last"},
    {"month", 1, 12, month_names, ", or JAN to DEC"},
    {"day of the week", 0, SUNDAY_LAST, weekday_names, ", or SUN to SAT"},
};

static const char *const shorthands[][2] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

struct parser {
    const char *text;
    const char *at;
    struct problem *problem;
};

G_GNUC_PRINTF(3, 4)
static bool fail(const struct parser *parser, const char *where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *complaint = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return problem_set(parser->problem, 422, "cron", "cron, at character %ld: %s.",
                       g_utf8_pointer_to_offset(parser->text, where) + 1, complaint);
}

static bool take(struct parser *parser, char wanted)
{
    bool found = g_ascii_toupper(*parser->at) == wanted;
    parser->at += found;
    return found;
}

/* -1 if there is none. */
static int read_number(struct parser *parser)
{
    if (!g_ascii_isdigit(*parser->at))
        return -1;
    char *end = NULL;
    guint64 number = g_ascii_strtoull(parser->at, &end, 10);
    parser->at = end;
    return (int)MIN(number, INT_MAX);
}

static int read_name(struct parser *parser, const struct part *part)
{
    size_t length = strspn(parser->at, G_CSET_A_2_Z G_CSET_a_2_z);
    for (int i = 0; length >= NAME_LETTERS && part->names && part->names[i]; i++) {
        if (g_ascii_strncasecmp(parser->at, part->names[i], length) == 0) {
            parser->at += length;
            return part->min + i;
        }
    }
    return -1;
}

static bool read_value(struct parser *parser, const struct part *part, int *value)
{
    const char *start = parser->at;
    *value = g_ascii_isalpha(*start) ? read_name(parser, part) : read_number(parser);
    return (*value >= part->min && *value <= part->max) ||
           fail(parser, start, "the %s must be %d to %d%s", part->name, part->min, part->max,
                part->others);
}

static bool read_range(struct parser *parser, enum cron_part index, int *low, int *high)
{
    const struct part *part = &parts[index];
    const char *start = parser->at;
    *low = part->min;
    *high = part->max;
    if (take(parser, '*') || ((index == CRON_DAY || index == CRON_WEEKDAY) && take(parser, '?')))
        return true;
    if (!read_value(parser, part, low))
        return false;
    if (!take(parser, '-')) {
        *high = *parser->at == '/' ? part->max : *low;
        return true;
    }
    if (!read_value(parser, part, high))
        return false;
    if (index == CRON_WEEKDAY && *high == 0 && *low > 0)
        *high = SUNDAY_LAST;
    return *low <= *high ||
           fail(parser, start, "this range runs backwards; write two, with a comma between");
}

static bool read_item(struct parser *parser, enum cron_part index, uint64_t *set)
{
    if (index == CRON_DAY && take(parser, 'L')) {
        *set |= 1;
        return true;
    }
    int low = 0, high = 0;
    if (!read_range(parser, index, &low, &high))
        return false;

    /* A longer step would silently mean only the first value: 90 minutes would be an hour. */
    const struct part *part = &parts[index];
    int step_max = MIN(part->max - part->min + 1, index == CRON_WEEKDAY ? SUNDAY_LAST : INT_MAX);
    const char *start = parser->at + 1;
    int step = take(parser, '/') ? read_number(parser) : 1;
    if (step < 1 || step > step_max)
        return fail(parser, start, "a step of the %s must be 1 to %d", part->name, step_max);
    for (int value = low; value <= high; value += step)
        *set |= UINT64_C(1) << (index == CRON_WEEKDAY ? value % SUNDAY_LAST : value);
    return true;
}

static bool read_part(struct parser *parser, enum cron_part index, uint64_t *set)
{
    *set = 0;
    do {
        if (!read_item(parser, index, set))
            return false;
    } while (take(parser, ','));
    return !*parser->at || *parser->at == ' ' ||
           fail(parser, parser->at, "the %s cannot go on like this; expected a comma or a space",
                parts[index].name);
}

/* Finds where each field starts. Without one for seconds, that entry is NULL. */
static bool split(const struct parser *parser, const char *starts[CRON_PARTS])
{
    const char *found[CRON_PARTS];
    const char *at = parser->text;
    int count = 0;
    for (; *(at += strspn(at, " ")) && count < CRON_PARTS; at += strcspn(at, " "))
        found[count++] = at;
    if (*at || count < CRON_PARTS - 1)
        return fail(parser, at,
                    "there are too %s fields; give minute, hour, day of the month, month and day "
                    "of the week, with or without seconds before them",
                    *at ? "many" : "few");
    for (int i = 0; i < count; i++)
        starts[CRON_PARTS - count + i] = found[i];
    return true;
}

static const char *expand_shorthand(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
        if (g_ascii_strcasecmp(text, shorthands[i][0]) == 0)
            return shorthands[i][1];
    return text;
}

bool cron_parse(const char *text, struct cron *cron, struct problem *problem)
{
    struct parser parser = {expand_shorthand(text), .problem = problem};
    const char *starts[CRON_PARTS] = {0};
    if (*parser.text == '@')
        return fail(&parser, parser.text,
                    "the shorthands are @hourly, @daily, @weekly, @monthly and @yearly");
    if (!split(&parser, starts))
        return false;

    *cron = (struct cron){.sets[CRON_SECOND] = 1, .either_day = true};
    for (enum cron_part index = CRON_SECOND; index < CRON_PARTS; index++) {
        parser.at = starts[index];
        if (!parser.at)
            continue;
        /* As in crontab, where a day field restricts unless it starts with a star. */
        if ((index == CRON_DAY || index == CRON_WEEKDAY) && strchr("*?", *parser.at))
            cron->either_day = false;
        if (!read_part(&parser, index, &cron->sets[index]))
            return false;
    }
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return cron_next(cron, utc, 0) != NEVER ||
           fail(&parser, starts[CRON_DAY],
                "this never occurs, as none of its months has such a day");
}
