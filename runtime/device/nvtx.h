/* Named ranges for NVIDIA's profilers. Without the toolkit's library they do nothing. */
#pragma once

#include "ir/base/library.h"

#define FNC_NVTX_FUNCTIONS(X)                                                                      \
    X(int, nvtxRangePushA, const char *)                                                           \
    X(int, nvtxRangePop, void)

typedef struct {
    FNC_NVTX_FUNCTIONS(FNC_FUNCTION_FIELD)
} FncNvtx;

FncNvtx fnc_nvtx_load(void);
void fnc_nvtx_push(const FncNvtx *nvtx, const char *name);
void fnc_nvtx_pop(const FncNvtx *nvtx);
