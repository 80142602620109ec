/* A sparse map in the forms that kernels read. */
#pragma once

#include "ir/sparse.h"
#include "kernels/args.h"

/* Each long row is replaced by one entry, which names its sum in one more source. */
typedef struct {
    FncSparse rest;
    FncEntry *long_entries;
    FNC_LIST(FncRowChunk) chunks;
    int64_t long_entry_count, long_rows, parts;
} FncSplitMap;

/* The result may share memory with `whole`. */
FncSplitMap fnc_split_map(FncArena *arena, FncSparse whole, uint32_t longest, unsigned sums_source);

/* The sum of maps with the same rows. The sources of terms[k] are numbered from first_source[k]. */
FncSparse fnc_add_maps(FncArena *arena, const FncSparse *terms, const unsigned *first_source,
                       int count);
