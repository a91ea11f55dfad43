#include "app/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *placeholder_of(const struct field *flag)
{
    static const char *const names[FIELD_CUSTOM + 1] = {
        [FIELD_TEXT] = "VALUE",  [FIELD_INTEGER] = "N", [FIELD_DURATION] = "DURATION",
        [FIELD_SIZE] = "SIZE",   [FIELD_RATE] = "RATE", [FIELD_TIME] = "TIME",
        [FIELD_CHOICE] = "NAME", [FIELD_ID] = "ID",
    };
    return names[flag->type];
}

static bool set_flag(const struct field *flag, void *target, char **given, struct problem *problem)
{
    g_autofree char *name = g_strconcat("POSTERN_", flag->name, NULL);
    g_autofree char *variable = g_strdelimit(g_ascii_strup(name, -1), "-", '_');
    if (given && given[1] && !(flag->flags & FIELD_LIST))
        return problem_set(problem, 422, NULL, "--%s is given twice.", flag->name);
    g_autofree char *value = given ? g_strjoinv(",", given) : g_strdup(g_getenv(variable));
    if ((!given && (!value || !*value)) || fields_set(flag, target, flag->name, value, problem))
        return true;

    /* The complaint starts with the flag's bare name. */
    struct problem inner = *problem;
    return problem_set(problem, 422, NULL, "%s%s%s", given ? "--" : "",
                       given ? flag->name : variable, inner.detail + strlen(flag->name));
}

static bool parse_flags(const struct command *command, char ***arguments, void *target,
                        struct problem *problem)
{
    size_t count = 0;
    while (command->flags[count].name)
        count++;
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, count + 1);
    g_autofree char ***values = g_new0(char **, count + 1);
    g_autofree gboolean *switches = g_new0(gboolean, count + 1);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        const struct field *flag = &command->flags[i];
        g_ptr_array_add(texts, g_strconcat(flag->about, flag->fallback ? " (" : NULL,
                                           flag->fallback, ")", NULL));
        entries[i] =
            (GOptionEntry){flag->name, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &values[i],
                           .description = texts->pdata[i], .arg_description = placeholder_of(flag)};
        if (flag->type == FIELD_BOOL) {
            entries[i].arg = G_OPTION_ARG_NONE;
            entries[i].arg_data = &switches[i];
        }
    }

    g_autoptr(GOptionContext) context = g_option_context_new(command->operand);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(
        context,
        "A flag such as --max-disk can also be set by a variable such as POSTERN_MAX_DISK.\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    bool valid =
        g_option_context_parse_strv(context, arguments, &error) ||
        problem_set(problem, 422, NULL, "%s; see %s --help.", error->message, g_get_prgname());
    for (size_t i = 0; i < count; i++) {
        char **given = switches[i] ? (char *[]){"true", NULL} : values[i];
        valid = valid && set_flag(&command->flags[i], target, given, problem);
        g_strfreev(values[i]);
    }
    return valid;
}

static bool check_operands(const struct command *command, char **operands, struct problem *problem)
{
    guint count = g_strv_length(operands);
    if (count > (command->operand != NULL))
        return problem_set(problem, 422, NULL, "Unexpected \"%s\"; see %s --help.",
                           operands[count - 1], g_get_prgname());
    return count || !command->operand || command->operand[0] == '[' ||
           problem_set(problem, 422, NULL, "%s needs a %s.", g_get_prgname(), command->operand);
}

int command_run(const struct command *command, char **argv)
{
    g_autofree char *program = g_strconcat("postern ", command->name, NULL);
    g_set_prgname(program);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autofree void *flags = g_malloc0(command->size);
    fields_init(command->flags, flags);

    struct problem problem = {0};
    bool success = parse_flags(command, &arguments, flags, &problem) &&
                   check_operands(command, arguments + 1, &problem) &&
                   command->run(flags, arguments[1], &problem);
    fields_clear(command->flags, flags);
    if (success)
        return EXIT_SUCCESS;
    fprintf(stderr, "postern: %s\n", problem.detail);
    return problem.status == 422 ? EXIT_USAGE : EXIT_FAILURE;
}
