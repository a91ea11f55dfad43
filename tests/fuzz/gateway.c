#include "tests/fuzz/gateway.h"

#include "app/command.h"
#include "app/credentials.h"
#include "core/json.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TOKEN "the-token-for-fuzzing"

/* Some requests ask to be held, so an answer is not waited for long. */
enum { PATIENCE_MS = 50, START_PATIENCE_MS = 20000, ANSWER_MAX = 256 * KIB };

static struct sockaddr_in address;
static char *event_id, *queue_id;

static void *serve(void *folder)
{
    char *argv[] = {"serve", "--listen", "127.0.0.1:0", "--data", folder, NULL};
    g_error("the gateway ended with %d", command_run(&serve_command, argv));
}

/* `head` ends with a line break. Returns NULL unless a whole answer came in time. */
static char *exchange(const char *head, struct span body, int patience_ms)
{
    g_autoptr(GString) request = g_string_new(head);
    g_string_append_printf(request,
                           "Authorization: Bearer " TOKEN "\r\n"
                           "Connection: close\r\nContent-Length: %zu\r\n\r\n",
                           body.size);
    g_string_append_len(request, body.data, (gssize)body.size);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    /* libFuzzer's alarm interrupts system calls. */
    g_assert_no_errno(TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)));
    g_assert_no_errno(TEMP_FAILURE_RETRY(write(fd, request->str, request->len)));

    GString *answer = g_string_new(NULL);
    char piece[16 * KIB];
    ssize_t size = 1;
    struct pollfd answered = {.fd = fd, .events = POLLIN};
    while (size > 0 && answer->len < ANSWER_MAX &&
           TEMP_FAILURE_RETRY(poll(&answered, 1, patience_ms)) > 0) {
        size = read(fd, piece, sizeof piece);
        g_string_append_len(answer, piece, MAX(size, 0));
    }
    close(fd);
    return g_string_free(answer, size != 0);
}

static char *create(const char *path)
{
    g_autofree char *head = g_strconcat("POST ", path, " HTTP/1.1\r\n", NULL);
    g_autofree char *answer = exchange(head, span_of_text("{}"), START_PATIENCE_MS);
    g_assert_nonnull(answer);
    struct span id = json_member(span_of_text(strstr(answer, "\r\n\r\n")), "id");
    g_assert_nonnull(id.data);
    return g_strndup(id.data + 1, id.size - 2);
}

static void start(void)
{
    signal(SIGPIPE, SIG_IGN);
    g_setenv("POSTERN_TOKEN", TOKEN, TRUE);
    char *folder = g_dir_make_tmp(NULL, NULL);
    g_thread_unref(g_thread_new("gateway", serve, folder));
    g_autofree char *url = NULL;
    while (!(url = credentials_find_url(folder)))
        g_usleep(10000);
    address = (struct sockaddr_in){AF_INET, htons(strtoul(strrchr(url, ':') + 1, NULL, 10)),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static void furnish(void)
{
    g_free(queue_id);
    g_free(event_id);
    queue_id = create("/v1/subscriptions");
    event_id = create("/v1/events?type=order.placed");
}

static void check_answer(const char *answer)
{
    const char *body = strstr(answer, "\r\n\r\n");
    if (!body)
        return;
    if (g_str_has_prefix(answer, "HTTP/1.1 500"))
        g_error("%s", answer);
    /* A payload is sent back as it came, with whatever content type that was. */
    g_autofree char *head = g_ascii_strdown(answer, body - answer + 2);
    bool ours = strstr(head, "content-type: application/problem+json\r\n") ||
                strstr(head, "content-type: application/json\r\n");
    if (ours && body[4] && !strstr(head, "transfer-encoding:"))
        assert_json(span_of_text(body));
}

void gateway_request(struct span lines, struct span body)
{
    if (!event_id) {
        start();
        furnish();
    }
    g_autoptr(GString) head = g_string_new(NULL);
    while (lines.size) {
        g_autofree char *line = take_text(&lines);
        /* An empty line would end the head, and make a body of the lines after it. */
        if (*g_strchomp(g_strdelimit(line, "\r", ' ')) && line[0] != ':')
            g_string_append_printf(head, "%s%s\r\n", line, head->len ? "" : " HTTP/1.1");
    }
    g_string_replace(head, "EVENT", event_id, 0);
    g_string_replace(head, "QUEUE", queue_id, 0);
    g_autofree char *answer = exchange(head->str, body, PATIENCE_MS);
    if (answer)
        check_answer(answer);
    if (answer && g_str_has_prefix(answer, "HTTP/1.1 2") && g_str_has_prefix(head->str, "DELETE"))
        furnish();
}
