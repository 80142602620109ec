/* What kernels are built for. */
#pragma once

typedef enum { FNC_CPU, FNC_CUDA } FncBackend;

typedef struct {
    FncBackend backend;
    int sm; /* CUDA compute capability, as 80 or 90 */
} FncTarget;
