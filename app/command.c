#include "app/command.h"

#include "app/help/help.h"
#include "app/progress.h"
#include "core/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const struct field no_flags[] = {{0}};

const char *const exit_meanings[] = {
    [EXIT_SUCCESS] = "Success.",
    [EXIT_FAILURE] = "Any failure that is not below.",
    [EXIT_USAGE] = "A mistake in the command line, or a value that the gateway refuses.",
    [EXIT_AWAY] = "The gateway cannot be reached, or is busy. It may be worth trying again.",
    [EXIT_DENIED] = "The token is wrong, or may not do this.",
    [EXIT_ABSENT] = "There is no such event, subscription or token.",
    [EXIT_NEGATIVE] = "The answer is no: not completed, not a valid signature, or not healthy.",
    NULL,
};

static int exit_code_of(const struct problem *problem)
{
    switch (problem->status) {
    case 422:
        return EXIT_USAGE;
    case 429:
    case STATUS_NO_ANSWER:
        return EXIT_AWAY;
    case 503:
        return problem->retry_after_s ? EXIT_AWAY : EXIT_FAILURE;
    case 401:
    case 403:
        return EXIT_DENIED;
    case 404:
        return EXIT_ABSENT;
    case STATUS_NEGATIVE:
        return EXIT_NEGATIVE;
    default:
        return EXIT_FAILURE;
    }
}

char command_letter(const struct command *command, const struct field *flag)
{
    return (g_strcmp0(command->short_flag, flag->name) == 0 ? flag->name : "")[0];
}

/* A complaint starts with the flag's bare name. */
static bool set_values(const struct field *flag, void *target, char **values,
                       struct problem *problem)
{
    if (!flag->custom) {
        g_autofree char *value = g_strjoinv(",", values);
        return fields_set(flag, target, flag->name, value, problem);
    }
    for (; *values; values++) {
        json_auto_t *value = json_string_nocheck(*values);
        if (!flag->custom->parse((char *)target + flag->offset, value, flag->name, problem))
            return false;
    }
    return true;
}

static bool set_flag(const struct command *command, const struct field *flag, void *target,
                     char **given, struct problem *problem)
{
    g_autofree char *name = g_strconcat("POSTERN_", flag->name, NULL);
    g_autofree char *variable = g_strdelimit(g_ascii_strup(name, -1), "-", '_');
    if (given && given[1] && !(flag->flags & FIELD_LIST))
        return problem_set(problem, 422, NULL, "--%s is given twice.", flag->name);
    bool explicit = g_strcmp0(command->explicit_flag, flag->name) == 0;
    char *inherited[] = {explicit ? NULL : getenv(variable), NULL};
    if (!given && (!*inherited || !**inherited))
        return !(flag->flags & FIELD_REQUIRED) ||
               problem_set(problem, 422, NULL, "Give --%s, or set %s.", flag->name, variable);
    if (set_values(flag, target, given ? given : inherited, problem))
        return true;

    struct problem inner = *problem;
    return problem_set(problem, 422, NULL, "%s%s%s", given ? "--" : "",
                       given ? flag->name : variable, inner.detail + strlen(flag->name));
}

/* Leaves the command's name and its operands in `arguments`. */
static bool parse_flags(const struct command *command, char ***arguments, void *target,
                        gboolean *wants_help, struct problem *problem)
{
    size_t count = 0;
    while (command->flags[count].name)
        count++;
    g_autofree GOptionEntry *entries = g_new0(GOptionEntry, count + 2);
    g_autofree char ***values = g_new0(char **, count + 1);
    g_autofree gboolean *switches = g_new0(gboolean, count + 1);
    for (size_t i = 0; i < count; i++) {
        const struct field *flag = &command->flags[i];
        bool is_switch = flag->type == FIELD_BOOL;
        entries[i] =
            (GOptionEntry){flag->name, command_letter(command, flag),
                           .arg = is_switch ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
                           .arg_data = is_switch ? (void *)&switches[i] : &values[i]};
    }
    entries[count] = (GOptionEntry){"help", 'h', .arg = G_OPTION_ARG_NONE, .arg_data = wants_help};

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    bool valid =
        g_option_context_parse_strv(context, arguments, &error) ||
        problem_set(problem, 422, NULL, "%s; see %s --help.", error->message, g_get_prgname());
    for (size_t i = 0; i < count; i++) {
        char **given = switches[i] ? (char *[]){"true", NULL} : values[i];
        valid =
            valid && (*wants_help || set_flag(command, &command->flags[i], target, given, problem));
        g_strfreev(values[i]);
    }
    return valid;
}

/* GLib leaves "--" in place when an operand after it starts with a dash. */
static void drop_separator(char **operands)
{
    while (*operands && strcmp(*operands, "--") != 0)
        operands++;
    g_free(*operands);
    for (; *operands; operands++)
        operands[0] = operands[1];
}

static bool check_operands(const struct command *command, char **operands, struct problem *problem)
{
    drop_separator(operands);
    g_auto(GStrv) names = g_strsplit(command->operands ? command->operands : "", " ", 0);
    guint count = g_strv_length(operands), most = g_strv_length(names);
    if (count > most)
        return problem_set(problem, 422, NULL, "Unexpected \"%s\"; see %s --help.", operands[most],
                           g_get_prgname());
    return count == most || names[count][0] == '[' ||
           problem_set(problem, 422, NULL, "%s needs %s %s.", g_get_prgname(),
                       strchr("AEIO", names[count][0]) ? "an" : "a", names[count]);
}

int command_run(const struct command *command, char **argv)
{
    g_autofree char *program = g_strconcat("postern ", command->name, NULL);
    g_set_prgname(program);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autofree void *flags = g_malloc0(command->size);
    fields_init(command->flags, flags);

    struct problem problem = {0};
    gboolean wants_help = FALSE;
    bool success = parse_flags(command, &arguments, flags, &wants_help, &problem);
    if (success && wants_help)
        help_print_command(command);
    else if (success)
        success = check_operands(command, arguments + 1, &problem) &&
                  command->run(flags, arguments + 1, &problem);
    fields_clear(command->flags, flags);
    json_thread_end();

    /* A reader such as head may leave early. */
    if (fflush(stdout) != 0 && errno != EPIPE && success)
        success = problem_set(&problem, 500, NULL, "Cannot write: %s.", g_strerror(errno));
    if (success)
        return EXIT_SUCCESS;
    progress_say("postern: %s", problem.detail);
    return exit_code_of(&problem);
}
