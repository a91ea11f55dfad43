#include "admin/access/erasure.h"

#include "delivery/manage.h"
#include "store/document.h"

void erasure_begin(struct journal *journal, const char *tenant, struct task *task)
{
    static const enum resource_kind kinds[] = {RESOURCE_SOURCE, RESOURCE_SCHEDULE,
                                               RESOURCE_TOKEN,  RESOURCE_PORTAL_LINK,
                                               RESOURCE_REPLY,  RESOURCE_TENANT};
    for (int64_t id = INT64_MAX;
         store_list_resources(journal->store, RESOURCE_SUBSCRIPTION, tenant, id, 0, &id, 1);)
        manage_delete_in(journal, id);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        document_delete_all(journal->store, kinds[i], tenant);

    *task = (struct task){.kind = TASK_ERASE, .tenant = (char *)tenant, .which = REPLAY_ALL};
    task_begin(journal, task);
}
