#include "ir/print.h"
#include "passes/pass.h"

static const struct {
    const char *name;
    FncPass *run; /* NULL: a part of fnc_schedule, which follows */
    bool optional;
} pipeline[] = {
    {"simplify", fnc_simplify, true},
    {"move-matmul", fnc_move_matmul, true},
    {"wide-matmul", fnc_wide_matmul, false},
    {"tile-conv", fnc_tile_conv, true},
    {"autodiff", fnc_autodiff, false},
    {"drop-detach", fnc_drop_detach, false},
    {"simplify", fnc_simplify, true},
    {"bf16", fnc_bf16, false},
    {"prepare-kernels", fnc_prepare_kernels, false},
    {"hoist", NULL, true},
    {"fuse", NULL, true},
};

bool fnc_pass_enabled(const FncOptions *options, const char *name) {
    return fnc_find_name(options->disabled.at, options->disabled.count, name) < 0;
}

FncNames fnc_pass_names(FncArena *arena, bool all) {
    FncNames names = {0};
    for (int i = 0; i < FNC_COUNT(pipeline); i++)
        if ((all || pipeline[i].optional) &&
            fnc_find_name(names.at, names.count, pipeline[i].name) < 0)
            FNC_PUSH(arena, names, pipeline[i].name);
    return names;
}

FncGraph *fnc_run_passes(const FncGraph *g, const FncOptions *options, FncError *err) {
    FncGraph *now = fnc_rewrite(g, NULL, NULL);
    for (int i = 0; i < FNC_COUNT(pipeline) && pipeline[i].run; i++) {
        if (!pipeline[i].optional || fnc_pass_enabled(options, pipeline[i].name))
            now = fnc_rewrite(pipeline[i].run(now, &options->machine), NULL, NULL);
        if (!fnc_verify(now, err)) return NULL;
        if (options->dump_after && fnc_same(options->dump_after, pipeline[i].name))
            fnc_print_graph(options->dump, now);
    }
    return now;
}
