/* A chunk's bytes as HDF5's filters would store them. Its own filters are several times slower. */
#pragma once

#include "ir/base/arena.h"

/* Every packing ends with a Fletcher-32 checksum. */
typedef enum {
    FNC_PACK_PLAIN,
    FNC_PACK_ZEROS, /* deflated, but only its long runs of zeros shrink; as quick as a copy */
    FNC_PACK_SMALL, /* shuffled and deflated */
} FncPacking;

typedef struct {
    FncPacking packing;
    size_t count, each; /* elements, and the bytes of one */
    uint8_t *shuffled, *packed;
} FncPacker;

FncPacker fnc_packer_new(FncArena *arena, FncPacking packing, size_t count, size_t each);

/* Fills `packed`, and returns how many bytes it holds. */
size_t fnc_pack_chunk(const FncPacker *packer, const void *values);
