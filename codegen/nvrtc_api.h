/* What we use of nvrtc.h; see ir/base/library.h. Enumerations are passed as unsigned. */
#pragma once

#include "ir/base/library.h"

#include <stddef.h>

typedef struct _nvrtcProgram *nvrtcProgram;

#define FNC_NVRTC_FUNCTIONS(X)                                                                     \
    X(const char *, nvrtcGetErrorString, unsigned)                                                 \
    X(unsigned, nvrtcVersion, int *, int *)                                                        \
    X(unsigned, nvrtcCreateProgram, nvrtcProgram *, const char *, const char *, int,               \
      const char *const *, const char *const *)                                                    \
    X(unsigned, nvrtcCompileProgram, nvrtcProgram, int, const char *const *)                       \
    X(unsigned, nvrtcGetProgramLogSize, nvrtcProgram, size_t *)                                    \
    X(unsigned, nvrtcGetProgramLog, nvrtcProgram, char *)                                          \
    X(unsigned, nvrtcGetCUBINSize, nvrtcProgram, size_t *)                                         \
    X(unsigned, nvrtcGetCUBIN, nvrtcProgram, char *)                                               \
    X(unsigned, nvrtcDestroyProgram, nvrtcProgram *)

typedef struct {
    FNC_NVRTC_FUNCTIONS(FNC_FUNCTION_FIELD)
} FncNvrtc;
