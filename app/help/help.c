#include "app/help/help.h"

#include <string.h>

enum { PAGE_COLUMNS = 80, COMMAND_COLUMNS = 18, FLAG_COLUMNS = 30, CODE_COLUMNS = 5 };

const char *help_placeholder(const struct field *flag)
{
    static const char *const by_name[][2] = {
        {"file", "FILE"},  {"tls-cert", "FILE"}, {"tls-key", "FILE"}, {"dir", "DIR"},
        {"data", "DIR"},   {"url", "URL"},       {"forward", "URL"},  {"since", "TIME"},
        {"until", "TIME"}, {"filter", "JSON"},   {"fields", "JSON"},  {"tenant", "NAME"},
    };
    static const char *const by_type[FIELD_CUSTOM + 1] = {
        [FIELD_TEXT] = "VALUE", [FIELD_INTEGER] = "N",         [FIELD_NUMBER] = "N",
        [FIELD_SIZE] = "SIZE",  [FIELD_DURATION] = "DURATION", [FIELD_RATE] = "RATE",
        [FIELD_TIME] = "TIME",  [FIELD_CHOICE] = "NAME",       [FIELD_CUSTOM] = "VALUE",
        [FIELD_ID] = "ID",
    };
    for (size_t i = 0; by_type[flag->type] && i < G_N_ELEMENTS(by_name); i++)
        if (g_str_has_suffix(flag->name, by_name[i][0]))
            return by_name[i][1];
    return by_type[flag->type];
}

char *help_flag_usage(const struct command *command, const struct field *flag)
{
    const char *placeholder = help_placeholder(flag);
    char letter[] = {'-', command_letter(command, flag), ',', ' ', '\0'};
    return g_strconcat(letter[1] ? letter : "", "--", flag->name, placeholder ? " " : NULL,
                       placeholder, NULL);
}

char *help_flag_meaning(const struct field *flag)
{
    return g_strconcat(flag->about, flag->fallback ? " (" : NULL, flag->fallback, ")", NULL);
}

char *help_command_usage(const struct command *command)
{
    return g_strjoin(" ", command->name, command->operands, NULL);
}

/* `label` in the margin, and `text` wrapped beside it. */
static void print_entry(FILE *out, const char *label, int margin, const char *text)
{
    int column = margin ? fprintf(out, "  %s", label) : 0;
    bool fresh = column + 2 <= margin || !margin;
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    for (char **word = words; *word; word++) {
        if (!fresh && (word == words || column + 1 + (int)strlen(*word) > PAGE_COLUMNS)) {
            fputc('\n', out);
            column = 0;
            fresh = true;
        }
        column += fprintf(out, "%*s%s", fresh ? margin - column : 1, "", *word);
        fresh = false;
    }
    fputc('\n', out);
}

static void print_paragraph(FILE *out, const char *text)
{
    fputc('\n', out);
    print_entry(out, NULL, 0, text);
}

void help_print_overview(FILE *out)
{
    fputs("Postern, " PROGRAM_SUMMARY ".\n\nUsage: postern [COMMAND] [FLAG...]\n\n", out);
    for (const struct command *const *each = commands; *each; each++)
        if (!strchr((*each)->name, ' '))
            print_entry(out, (*each)->name, COMMAND_COLUMNS, (*each)->summary);
    print_paragraph(out, "The default command is serve. \"postern COMMAND --help\" gives a "
                         "command's flags, examples, and the commands under it.");
    fputs("\nExit status:\n", out);
    for (int code = 0; exit_meanings[code]; code++)
        print_entry(out, (char[]){(char)('0' + code), '\0'}, CODE_COLUMNS, exit_meanings[code]);
}

static void print_subcommands(const struct command *parent)
{
    const char *heading = "\nCommands:\n";
    for (const struct command *const *each = commands; *each; each++) {
        if (!command_is_under(*each, parent))
            continue;
        g_autofree char *usage = help_command_usage(*each);
        fputs(heading, stdout);
        heading = "";
        print_entry(stdout, usage + strlen(parent->name) + 1, FLAG_COLUMNS, (*each)->summary);
    }
}

void help_print_command(const struct command *command)
{
    g_autofree char *usage = help_command_usage(command);
    printf("Usage: postern %s%s\n", usage, command->flags->name ? " [FLAG...]" : "");
    print_paragraph(stdout, command->summary);
    if (command->details)
        print_paragraph(stdout, command->details);
    print_subcommands(command);
    if (command->flags->name) {
        puts("\nFlags:");
        for (const struct field *flag = command->flags; flag->name; flag++) {
            g_autofree char *label = help_flag_usage(command, flag);
            g_autofree char *meaning = help_flag_meaning(flag);
            print_entry(stdout, label, FLAG_COLUMNS, meaning);
        }
        print_paragraph(stdout, VARIABLES_NOTE);
    }
    g_auto(GStrv) examples = g_strsplit(command->examples ? command->examples : "", "\n", 0);
    for (char **line = examples; *line; line++)
        printf("%s  %s\n", line == examples ? "\nExamples:\n" : "", *line);
}
