/* One weight of a sparse map. The kernels include this file too. */
#pragma once

/* `from` holds the source's number above FNC_ROW_BITS, and its row below. */
enum { FNC_ROW_BITS = 28, FNC_ROW_MASK = (1 << FNC_ROW_BITS) - 1 };
enum { FNC_ENTRY_SOURCES = 1 << (32 - FNC_ROW_BITS) }; /* that `from` can tell apart */

typedef struct {
    unsigned from;
    float weight;
} FncEntry;
