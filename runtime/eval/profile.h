/* Where a program's time goes. Each kernel is timed alone, inside NVTX ranges that name it. */
#pragma once

#include "runtime/exec/case.h"

typedef struct {
    double ms;
    double flops; /* of products */
    size_t bytes; /* of the values read and written */
} FncCost;

typedef struct {
    const FncKernel *kernel; /* NULL for the optimizer */
    const char *layer;       /* the entry of the model file that it works for */
    const char *kind;        /* docs/benchmarking.md lists them */
    FncCost cost;
} FncKernelCost;

typedef FNC_LIST(FncKernelCost) FncProfile;

/* The program must have run. Kernels that are hoisted, or have no rows, are left out. */
bool fnc_profile(FncArena *arena, FncCase *c, FncProgramKind kind, FncProfile *profile,
                 FncError *err);

FncKernelCost fnc_update_cost(const FncEngine *engine, double ms);

typedef struct {
    const char *name;
    int kernels;
    FncCost cost;
} FncSubtotal;

typedef FNC_LIST(FncSubtotal) FncSubtotals;

/* By layer, or else by kind; longest first. */
FncSubtotals fnc_subtotals(FncArena *arena, FncProfile profile, bool by_layer);
