/* Completion scripts for shells. */
#include "app/help/help.h"

#include <string.h>

static bool takes_file(const struct command *command)
{
    return command->operands && strstr(command->operands, "FILE");
}

static bool is_path(const struct field *flag)
{
    const char *placeholder = help_placeholder(flag);
    return placeholder && g_strv_contains((const char *[]){"FILE", "DIR", NULL}, placeholder);
}

static char *choices_of(const struct field *flag)
{
    return flag->choices ? g_strchug(g_strjoinv(" ", (char **)flag->choices)) : g_strdup("");
}

static const char *last_word(const struct command *command)
{
    const char *space = strchr(command->name, ' ');
    return space ? space + 1 : command->name;
}

typedef void command_printer(const struct command *command);

static void print_under(const struct command *parent, command_printer *print)
{
    for (const struct command *const *each = commands; *each; each++)
        if (command_is_under(*each, parent))
            print(*each);
}

/* The arms of a shell's "case" on the first two words. The longer names have to come first. */
static void print_arms(command_printer *print_body)
{
    for (int words = 2; words > 0; words--) {
        for (const struct command *const *each = commands; *each; each++) {
            if (command_is_under(*each, NULL) != (words == 1))
                continue;
            printf("    '%s '*)\n", (*each)->name);
            print_body(*each);
            puts("      ;;");
        }
    }
}

static void print_word(const struct command *command)
{
    printf(" %s", last_word(command));
}

static void print_bash_arm(const struct command *command)
{
    fputs("      flags='--help", stdout);
    for (const struct field *flag = command->flags; flag->name; flag++)
        printf(" --%s", flag->name);
    fputs("'\n      ((COMP_CWORD == 2)) && words='", stdout);
    print_under(command, print_word);
    printf("'\n      files=%s\n      case $previous in\n", takes_file(command) ? "yes" : "");
    for (const struct field *flag = command->flags; flag->name; flag++) {
        g_autofree char *choices = choices_of(flag);
        if (flag->type != FIELD_BOOL)
            printf("        --%s) words='%s' files=%s ;;\n", flag->name, choices,
                   is_path(flag) ? "yes" : "");
    }
    puts("      esac");
}

static void print_bash(void)
{
    puts("_postern() {\n"
         "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
         "  local flags='--help --version' words= files=\n"
         "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
         "  [[ $current == = ]] && current=\n"
         "  case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in");
    print_arms(print_bash_arm);
    fputs("    ' ' | 'help ') words='", stdout);
    print_under(NULL, print_word);
    puts("' ;;\n"
         "  esac\n"
         "  [[ $current == -* ]] && words=$flags files=\n"
         "  [[ $files ]] && compopt -o default\n"
         "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -F _postern postern");
}

static void print_quoted(const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    printf(" %s", quoted);
}

static void print_zsh_command(const struct command *command)
{
    g_autofree char *entry = g_strconcat(last_word(command), ":", command->summary, NULL);
    print_quoted(entry);
}

static void print_zsh_arm(const struct command *command)
{
    fputs("      ((CURRENT == 3)) && next=(", stdout);
    print_under(command, print_zsh_command);
    printf(")\n      flags=(%s", takes_file(command) ? "'*:file:_files'" : "'*:operand:()'");
    for (const struct field *flag = command->flags; flag->name; flag++) {
        g_autofree char *choices = choices_of(flag);
        g_autofree char *about =
            g_strdelimit(g_strdelimit(g_strdup(flag->about), "[", '('), "]", ')');
        g_autoptr(GString) entry = g_string_new(NULL);
        g_string_printf(entry, "*--%s%s[%s]", flag->name, flag->type == FIELD_BOOL ? "" : "=",
                        about);
        if (is_path(flag))
            g_string_append(entry, ":path:_files");
        else if (flag->type != FIELD_BOOL)
            g_string_append_printf(entry, ":%s:(%s)", help_placeholder(flag), choices);
        print_quoted(entry->str);
    }
    puts(")");
}

static void print_zsh(void)
{
    puts("#compdef postern\n"
         "local -a next flags\n"
         "case \"${words[2,CURRENT-1]} \" in");
    print_arms(print_zsh_arm);
    fputs("    ' ' | 'help ') next=(", stdout);
    print_under(NULL, print_zsh_command);
    puts(") ;;\n"
         "esac\n"
         "if (($#next)) && [[ $PREFIX != -* ]]; then\n"
         "  _describe command next\n"
         "else\n"
         "  _arguments '--help[Describe this command]' $flags\n"
         "fi");
}

static void print_fish_about(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    printf(" -d \"%s\"\n", g_strdelimit(escaped, "$", ' '));
}

static void print_fish_command(const struct command *command)
{
    int parent_size = (int)(last_word(command) - command->name);
    printf("complete -c postern -n '__postern_after \"%.*s\"' -a %s", parent_size, command->name,
           last_word(command));
    print_fish_about(command->summary);
    if (takes_file(command))
        printf("complete -c postern -n '__postern_in \"%s\"' -F\n", command->name);
    for (const struct field *flag = command->flags; flag->name; flag++) {
        g_autofree char *choices = choices_of(flag);
        printf("complete -c postern -n '__postern_in \"%s\"' -l %s", command->name, flag->name);
        if (flag->type != FIELD_BOOL)
            printf(" %s -a '%s'", is_path(flag) ? "-r -F" : "-x", choices);
        print_fish_about(flag->about);
    }
}

static void print_fish(void)
{
    fputs("function __postern_after\n"
          "  set -l words (commandline -opc)[2..] ''\n"
          "  test \"$words\" = \"$argv\"\n"
          "end\n"
          "function __postern_in\n"
          "  set -l words (commandline -opc)\n"
          "  set -l name \"$words[2..3]\"\n"
          "  contains -- $name",
          stdout);
    for (const struct command *const *each = commands; *each; each++)
        if (!command_is_under(*each, NULL))
            print_quoted((*each)->name);
    puts("; or set name \"$words[2]\"\n"
         "  test $name = $argv\n"
         "end\n"
         "complete -c postern -f -l help -d 'Describe this command'\n"
         "complete -c postern -f");
    for (const struct command *const *each = commands; *each; each++)
        print_fish_command(*each);
}

static bool print_completion(void *flags G_GNUC_UNUSED, char *const *operands,
                             struct problem *problem)
{
    static const char *const shells[] = {"bash", "zsh", "fish", NULL};
    static void (*const printers[])(void) = {print_bash, print_zsh, print_fish};
    static const struct field fields[] = {{"SHELL", FIELD_CHOICE, 0, .choices = shells}, {0}};
    int shell = 0;
    if (!fields_set(fields, &shell, "SHELL", operands[0], problem))
        return false;
    printers[shell]();
    return true;
}

const struct command completion_command = {
    .name = "completion",
    .operands = "SHELL",
    .summary = "Writes the completions for bash, zsh or fish.",
    .examples = "source <(postern completion bash)\n"
                "postern completion zsh > \"${fpath[1]}/_postern\"\n"
                "postern completion fish > ~/.config/fish/completions/postern.fish",
    .flags = no_flags,
    .run = print_completion,
};
