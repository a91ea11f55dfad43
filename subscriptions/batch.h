/* Sending many events in one request: the settings, and the body. For any thread. */
#pragma once

#include "core/event.h"
#include "core/fields.h"

/* In a URL or a header's value, this stands for the batch's id. */
#define BATCH_ID_PLACEHOLDER "{{batch.id}}"
#define ID_BATCH "batch_"

enum { BATCH_MEMBERS_MAX = 10000, SPLIT_STATUSES_MAX = 16 };
enum batch_encoding { BATCH_NDJSON, BATCH_ARRAY };

struct batching {
    int64_t max_events;
    int64_t max_bytes;
    int64_t max_wait_ms;
    int split_on[SPLIT_STATUSES_MAX + 1]; /* ends with 0 */
    enum batch_encoding encoding;
    bool gzip;
};

struct subscription;

/* The field type of a pointer to a struct batching, which is NULL for none. */
extern const struct field_custom batching_field;

/* Refuses the settings that do not go with batches, and a placeholder that would not be filled. */
bool batching_check(const struct subscription *subscription, struct problem *problem);

/* A batch outlives a change of settings, so for these `batching` may be NULL. */
bool batching_splits_on(const struct batching *batching, int status);
const char *batching_content_type(const struct batching *batching);

/* What an event counts towards `max_bytes`: its payload and its envelope. */
size_t batch_row_bytes(const struct event *event);

/* Appends a row for each member of `batch`. Fails if one cannot be made, or several are too big. */
bool batch_render(const struct subscription *subscription, const struct event *batch, GString *out,
                  struct problem *problem);

/* Puts the id in place of each placeholder, percent-encoded or not. */
void batch_fill_in_id(GString *text, const struct event *batch);
