#include "app/command.h"

#include <curl/curl.h>
#include <locale.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const struct command *const commands[] = {
    &serve_command,  &demo_command,    &export_command, &import_command,
    &backup_command, &restore_command, &check_command,
};

static void print_usage(FILE *out)
{
    fputs("Postern, a webhook delivery gateway.\n\nUsage: postern [COMMAND] [FLAG...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s %-7s %s\n", commands[i]->name,
                commands[i]->operand ? commands[i]->operand : "", commands[i]->summary);
    fputs("\nThe default command is serve. \"postern COMMAND --help\" lists its flags.\n", out);
}

static void prepare_process(void)
{
    umask(077);
    setlocale(LC_CTYPE, "C.UTF-8");
    /* A broken connection and a file at its size limit are errors like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_MULTITHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_initialize();
    json_object_seed(0);
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "-";
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, first)) {
        print_usage(stdout);
        return 0;
    }
    if (g_strv_contains((const char *[]){"version", "--version", NULL}, first)) {
        puts("postern " POSTERN_VERSION);
        return 0;
    }
    prepare_process();
    if (first[0] == '-')
        return command_run(&serve_command, argv);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_ascii_strcasecmp(commands[i]->name, first) == 0)
            return command_run(commands[i], argv + 1);

    fprintf(stderr, "postern: There is no command \"%s\".\n\n", first);
    print_usage(stderr);
    return EXIT_USAGE;
}
