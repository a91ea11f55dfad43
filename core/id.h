/* Ids are positive integers in time order, shown as a prefix and 14 hexadecimal digits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define ID_EVENT "evt_"
#define ID_SUBSCRIPTION "sub_"
#define ID_SOURCE "src_"
#define ID_SCHEDULE "sch_"
#define ID_TASK "task_"

/* Svix's names for the first two. Either is read wherever ours is. */
#define ID_MESSAGE "msg_"
#define ID_ENDPOINT "ep_"

enum { ID_TEXT_SIZE = 24, ID_DIGITS = 14 };

/* An id above `last`, even when the clock has gone back. */
int64_t id_after(int64_t last, int64_t now_ms);

/* No id made at or after this time is lower. */
int64_t id_floor(int64_t time_ms);

/* The time an id stands for. It is ahead of the clock after a step back. */
int64_t id_time_ms(int64_t id);

const char *id_format(const char *prefix, int64_t id, char text[ID_TEXT_SIZE]);

/* Returns 0 unless `text` is an id with this prefix. */
int64_t id_parse(const char *prefix, const char *text);

/* Orders two int64_t, for qsort and bsearch. */
int compare_ids(const void *a, const void *b);

/* For hash tables keyed by a pointer to an id. Its low bits alone are mostly zero. */
unsigned hash_id(const void *id);
