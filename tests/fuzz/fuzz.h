/*
 * One program holds every target, and FUZZ_TARGET picks one. A target is given an input, and
 * aborts if a property does not hold. NAME.seeds has its first inputs, parted by lines of "%%".
 */
#pragma once

#include "core/event.h"
#include "subscriptions/subscription.h"

void fuzz_batches(struct span input);
void fuzz_cron(struct span input);
void fuzz_documents(struct span input);
void fuzz_filters(struct span input);
void fuzz_json(struct span input);
void fuzz_publishing(struct span input);
void fuzz_routes(struct span input);
void fuzz_signatures(struct span input);
void fuzz_templates(struct span input);
void fuzz_topics(struct span input);
void fuzz_units(struct span input);
void fuzz_yaml(struct span input);

/* The time for targets that need one: 2030-01-01. */
#define NOW_MS INT64_C(1893456000000)

/* Cuts the first line off the input. As text it ends at any NUL, and the caller frees it. */
struct span take_line(struct span *input);
char *take_text(struct span *input);

struct span span_of_string(const GString *string);

/* Asserts that a refusal blames the caller, and says something. */
void assert_refusal(const struct problem *problem);

/* Asserts that it is JSON, unless it is nested too deeply for that to be checked. */
void assert_json(struct span text);

struct event *sample_event(struct span payload);

/* As the route that makes one reads it. NULL if it is refused. */
struct subscription *read_subscription(struct span text);
