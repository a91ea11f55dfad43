/* The man page, in roff. */
#include "app/help/help.h"

static const char *const variables[][2] = {
    {"POSTERN_URL", "The gateway that commands call. Without it they look for one on this machine: "
                    "in ./" DEFAULT_DATA_FOLDER ", among those that this user is running, and "
                    "in " SERVICE_DATA_FOLDER "."},
    {"POSTERN_TOKEN", "The token that commands send, and that serve accepts as the operator's. "
                      "Without it, both use the file named token in the data folder."},
    {"POSTERN_SECRET_KEY", "The key with which serve encrypts secrets on disk."},
};

/* One line of text, in which nothing is taken as markup. */
static void print_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '-')
            fputs("\\-", stdout);
        else if (character == '\\')
            fputs("\\e", stdout);
        else if (character == '\'')
            fputs("\\(aq", stdout);
        else if (character > 0x7f)
            printf("\\[u%04X]", character);
        else
            putchar((int)character);
    }
    putchar('\n');
}

static void print_item(const char *label, const char *text)
{
    puts(".TP\n.B");
    print_text(label);
    print_text(text);
}

static void print_command(const struct command *command)
{
    g_autofree char *usage = help_command_usage(command);
    printf(".SS \"postern %s\"\n", usage);
    print_text(command->summary);
    if (command->details)
        print_text(command->details);
    for (const struct field *flag = command->flags; flag->name; flag++) {
        g_autofree char *label = help_flag_usage(command, flag);
        g_autofree char *meaning = help_flag_meaning(flag);
        print_item(label, meaning);
    }
    if (!command->examples)
        return;
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", 0);
    puts(".PP\n.EX");
    for (char **line = examples; *line; line++)
        print_text(*line);
    puts(".EE");
}

static bool print_manual(void *flags G_GNUC_UNUSED, char *const *operands G_GNUC_UNUSED,
                         struct problem *problem G_GNUC_UNUSED)
{
    puts(".TH POSTERN 1 \"\" \"Postern " POSTERN_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\npostern \\- " PROGRAM_SUMMARY "\n"
         ".SH SYNOPSIS\n.B postern\n.RI [ COMMAND \"] [\" FLAG ...]\n"
         ".SH DESCRIPTION");
    print_text("Postern stores the events that producers publish, signs them, and delivers them "
               "to each subscriber with retries. The default command is serve. " VARIABLES_NOTE);
    puts(".SH COMMANDS");
    for (const struct command *const *each = commands; *each; each++)
        print_command(*each);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        print_item(variables[i][0], variables[i][1]);
    puts(".SH \"EXIT STATUS\"");
    for (int code = 0; exit_meanings[code]; code++)
        print_item((char[]){(char)('0' + code), '\0'}, exit_meanings[code]);
    puts(".SH \"SEE ALSO\"");
    print_text("The manual, which the package puts in /usr/share/doc/postern.");
    return true;
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Writes the man page.",
    .examples = "postern manual | man -l -",
    .flags = no_flags,
    .run = print_manual,
};
