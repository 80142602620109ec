/* How to launch the CPU convolution, kernels/cpu/conv.c. */
#pragma once

#include "kernels/box_conv.h"

#include <stddef.h>

typedef struct {
    int64_t blocks;
    int64_t copies; /* partial sums that a weight gradient writes; 1 in the other passes */
    size_t scratch_bytes;
} FncCpuConvPlan;

/* Reads only the batch and dims of `sizes`. The thread count has no say, so bits repeat. */
FncCpuConvPlan fnc_cpu_conv_plan(FncConvShape shape, const FncConvArgs *sizes);
