/* The entries of an FncMap for one scene, by rows. */
#pragma once

#include "ir/base/arena.h"
#include "ir/entry.h"

typedef struct {
    int64_t rows;
    uint32_t *start; /* rows + 1 positions in `entries` */
    FncEntry *entries;
} FncSparse;
