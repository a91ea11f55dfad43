#include "app/help/help.h"
#include "app/terminal.h"

#include <curl/curl.h>
#include <locale.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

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
    bool wants_help = g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, first);
    if (wants_help && argc == 2) {
        help_print_overview(stdout);
        return 0;
    }
    if (g_strv_contains((const char *[]){"version", "--version", NULL}, first)) {
        puts("postern " POSTERN_VERSION);
        return 0;
    }
    prepare_process();
    if (first[0] == '-' && !wants_help)
        return command_run(&serve_command, argv);

    char **words = argv + 1 + wants_help;
    const struct command *command = command_find(words);
    if (!command) {
        g_autofree char *text = g_strdup_printf("postern: There is no command \"%s\".\n\n", *words);
        terminal_print(stderr, span_of_text(text));
        help_print_overview(stderr);
        return EXIT_USAGE;
    }
    if (!wants_help)
        return command_run(command, words + !command_is_under(command, NULL));
    help_print_command(command);
    return 0;
}
