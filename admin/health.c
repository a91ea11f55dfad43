/* Whether the gateway is up, and takes events. */
#include "admin/admin.h"
#include "delivery/admission.h"

static void alive(struct request *request, void *engine G_GNUC_UNUSED)
{
    struct answer answer = {0};
    g_string_append(answer_start(&answer, 200), "{\"status\":\"ok\"}");
    request_answer(request, &answer);
}

static void ready(struct request *request, void *context)
{
    const struct engine *engine = context;
    struct problem problem;
    if (admission_is_open(engine->admission, &problem))
        alive(request, context);
    else
        request_refuse(request, &problem);
}

const struct route health_routes[] = {
    {"GET", "/healthz", alive, .authorize = request_from_anyone},
    {"GET", "/readyz", ready, .authorize = request_from_anyone},
    {0},
};
