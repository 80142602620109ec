/* A model's programs, compiled for one machine. */
#pragma once

#include "codegen/program.h"
#include "passes/programs.h"

typedef struct {
    FncArena *arena;
    const FncModel *model;
    FncOptions options;
    int window;                             /* steps */
    FncProgram programs[FNC_PROGRAM_COUNT]; /* those that were asked for */
    FncUnit optimizer[2];                   /* the gradient's norm, and the update */
    FncBuildCounts counts;
} FncCompiled;

enum { FNC_ALL_PROGRAMS = (1 << FNC_PROGRAM_COUNT) - 1 };

/* One program, as far as its kernels' sources. */
bool fnc_compile_sources(FncCompiled *compiled, FncProgramKind kind, FncError *err);

/* Bit k of `which` asks for program k. Set the first four members before. */
bool fnc_compile(FncCompiled *compiled, unsigned which, FncError *err);
