#include "subscriptions/format.h"

bool format_is_raw(const struct subscription *subscription)
{
    return subscription->format == FORMAT_RAW;
}

bool format_render(const struct subscription *subscription G_GNUC_UNUSED,
                   const struct event *event G_GNUC_UNUSED, int collapsed G_GNUC_UNUSED,
                   GString *out G_GNUC_UNUSED, struct problem *problem)
{
    return problem_set(problem, 422, "format", "This format cannot be rendered.");
}
