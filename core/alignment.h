/* Lining up two sequences of hashes, in linear time. Safe on any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Positions from `start` up to, but without, `end`. */
struct stretch {
    size_t start, end;
};

typedef void stretch_visitor(void *context, struct stretch from, struct stretch to);

/*
 * Cuts both sequences into pairs of stretches, and visits those in order. A pair is either equal,
 * or what lies between two equal ones. The cut is good for a few edits, but not always the best.
 */
void alignment_visit(const uint64_t *from, size_t from_count, const uint64_t *to, size_t to_count,
                     stretch_visitor *visit, void *context);
