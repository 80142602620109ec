/* What the toolchain asks of NVRTC and of the C compiler. */
#pragma once

#include "codegen/nvrtc_api.h"
#include "ir/base/error.h"
#include "ir/base/text.h"

typedef struct {
    const char *source, *source_path;
    const char *include_folder; /* holds the embedded files, for a compiler that reads_files */
    const char *output_path;
    int spill_bytes; /* out */
} FncCompilation;

typedef struct FncCompiler FncCompiler;
struct FncCompiler {
    const char *version; /* with the options, all that decides what a source compiles to */
    FncNames options;
    const char *source_suffix, *binary_suffix;
    bool reads_files;
    FncNvrtc nvrtc;
    /* Called from several threads at once, each with an arena of its own. */
    bool (*compile)(const FncCompiler *self, FncArena *arena, FncCompilation *job, FncError *err);
};

bool fnc_open_cc(FncArena *arena, FncCompiler *compiler, FncError *err);
bool fnc_open_nvrtc(FncArena *arena, int sm, FncCompiler *compiler, FncError *err);

/* Quotes a compiler's log from the first line that holds `word`, and returns false. */
bool fnc_fail_compilation(const FncCompilation *job, const char *log, const char *word,
                          FncError *err);
