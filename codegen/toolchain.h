/* Kernel source -> a loadable file in the cache, through NVRTC or the C compiler. */
#pragma once

#include "ir/base/arena.h"
#include "ir/base/error.h"
#include "kernels/target.h"

/* One translation unit. It may #include any file of kernels/embedded.h, and defines one entry point
 * (see FncLaunch in runtime/device/device.h). */
typedef struct {
    const char *source;
    const char *path; /* out: a cubin or a shared object */
    bool compiled;    /* out: it was built now; of equal units, only the first is */
    int spill_bytes;  /* out, CUDA: local memory a thread, from ptxas */
} FncUnit;

/* Builds the units that the cache lacks, on every core. */
bool fnc_build_units(FncArena *arena, FncTarget target, FncUnit *units, int count, FncError *err);
