/* The entries of an FncMap for one scene, by rows. */
#pragma once

#include "ir/base/arena.h"

/* An entry's `from` holds the source's number above FNC_ROW_BITS, and its row below. */
enum { FNC_ROW_BITS = 28, FNC_ROW_MASK = (1 << FNC_ROW_BITS) - 1 };

typedef struct {
    uint32_t from;
    float weight;
} FncEntry;

typedef struct {
    int64_t rows;
    uint32_t *start; /* rows + 1 positions in `entries` */
    FncEntry *entries;
} FncSparse;
