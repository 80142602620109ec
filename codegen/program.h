/* A program's graph -> kernels that are ready to load. */
#pragma once

#include "codegen/render.h"
#include "codegen/toolchain.h"
#include "passes/schedule.h"

typedef enum {
    FNC_KERNEL_ROWS,
    FNC_KERNEL_LONG_ROWS,
    FNC_KERNEL_TOTAL,
    FNC_KERNEL_PACK,
    FNC_KERNEL_CPU_CONV,
    FNC_KERNEL_LIBRARY_CONV,
    FNC_KERNEL_LIBRARY_MAP,
    FNC_KERNEL_TILE_CONV,
    FNC_KERNEL_TILE_DW,
    FNC_KERNEL_GRID_CONV,
} FncKernelKind;

typedef struct {
    FncKernelKind kind;
    const FncGroup *group;
    FncRowProgram rows; /* its row program or epilogue */
    FncRowLayout layout;
    FncUnit unit; /* no source for a library call */
} FncKernel;

typedef struct {
    FncMachine machine;
    FncSchedule schedule;
    FncKernel *kernels; /* one for each group */
} FncProgram;

/* Runs the passes and writes each kernel's source. See fnc_schedule for `fixed`. */
bool fnc_generate(const FncGraph *g, FncNames fixed, const FncOptions *options, FncProgram *program,
                  FncError *err);

typedef struct {
    int kernels;  /* that differ */
    int compiled; /* of those, the ones that the cache lacked */
    int most_spill_bytes;
} FncBuildCounts;

/* Builds the programs' kernels, and any `more` units, all at once. */
bool fnc_build_programs(FncArena *arena, FncProgram *const *programs, int count, FncUnit *more,
                        int more_count, FncBuildCounts *counts, FncError *err);

/* The model's name for what a kernel makes. */
const char *fnc_kernel_path(const FncKernel *kernel);

/* Each kernel's source, under the names and lines that it came from. */
void fnc_print_sources(FILE *out, const FncProgram *program);
