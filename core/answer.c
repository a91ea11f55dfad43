#include "core/answer.h"

bool problem_set(struct problem *problem, int status, const char *field, const char *format, ...)
{
    *problem = (struct problem){.status = status};
    g_strlcpy(problem->field, field ? field : "", sizeof problem->field);

    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(problem->detail, sizeof problem->detail, format, arguments);
    va_end(arguments);
    return false;
}

bool problem_busy(struct problem *problem, const char *detail)
{
    problem_set(problem, 503, NULL, "%s", detail);
    problem->retry_after_s = 1;
    return false;
}

GString *answer_start(struct answer *answer, int status)
{
    answer_clear(answer);
    answer->status = status;
    answer->body = g_string_sized_new(500);
    return answer->body;
}

void answer_clear(struct answer *answer)
{
    if (answer->body)
        g_string_free(answer->body, TRUE);
    g_free(answer->content_type);
    *answer = (struct answer){0};
}
