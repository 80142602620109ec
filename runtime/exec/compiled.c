#include "runtime/exec/compiled.h"

bool fnc_compile_sources(FncCompiled *compiled, FncProgramKind kind, FncError *err) {
    /* A rollout takes many steps with the same weights; a window takes one. */
    const char *fixed[] = {"scene.", "parameter.", "statistic."};
    FncGraph *g = fnc_program_graph(compiled->arena, compiled->model, kind, compiled->window);
    return fnc_generate(g, (FncNames){fixed, kind == FNC_PROGRAM_STEP ? 3 : 1}, &compiled->options,
                        &compiled->programs[kind], err);
}

bool fnc_compile(FncCompiled *compiled, unsigned which, FncError *err) {
    FncProgram *programs[FNC_PROGRAM_COUNT];
    int count = 0;
    for (int kind = 0; kind < FNC_PROGRAM_COUNT; kind++) {
        if (!(which >> kind & 1)) continue;
        FNC_TRY(fnc_compile_sources(compiled, (FncProgramKind)kind, err));
        programs[count++] = &compiled->programs[kind];
    }
    for (int i = 0; i < 2; i++)
        compiled->optimizer[i].source =
            fnc_format(compiled->arena, "#define MEASURE %d\n#include \"kernels/adamw.h\"\n", !i);
    return fnc_build_programs(compiled->arena, programs, count, compiled->optimizer, 2,
                              &compiled->counts, err);
}
