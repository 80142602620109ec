#include "runtime/cli/cli.h"
#include "runtime/eval/timing.h"

#include <limits.h>
#include <math.h>

/* Kernels that overlap in a real run are timed one by one here, so their sum is a little larger. */
static json_t *profile(Cli *cli, FncCase *c, FncProgramKind kind) {
    const FncProgram *program = &c->engine->compiled->programs[kind];
    json_t *list = json_array();
    fprintf(cli->out, "\n  %-6s %8s %7s  %-10s %-18s %s\n", fnc_program_names[kind], "ms", "GB/s",
            "kind", "rows", "value");
    for (int i = 0; i < program->schedule.groups.count; i++) {
        const FncKernel *kernel = &program->kernels[i];
        size_t bytes = 0;
        double ms = fnc_bound_time_kernel(c->bound[kind], i, &bytes);
        if (!bytes) continue;
        const char *what = kernel->group->anchor ? kernel->group->anchor->op->name : "rows";
        const char *rows = fnc_space_name(cli->arena, kernel->group->rows);
        json_array_append_new(list,
                              json_pack("{si ss ss so so sI}", "kernel", i, "kind", what, "rows",
                                        rows, "value", fnc_json_text(fnc_kernel_path(kernel)), "ms",
                                        fnc_json_number(ms), "bytes", (json_int_t)bytes));
        fprintf(cli->out, "  %6d %8.4f %7.0f  %-10s %-18s %s\n", i, ms, (double)bytes / ms / 1e6,
                what, rows, fnc_kernel_path(kernel));
    }
    return list;
}

static void report(Cli *cli, FncCase *c, const FncGeometry *geometry, const char *deck,
                   const FncTiming *timing) {
    const FncCompiled *compiled = c->engine->compiled;
    int64_t corners = 0;
    FNC_EACH(block, geometry->blocks)
        corners += (block->cells[0] + 1L) * (block->cells[1] + 1) * (block->cells[2] + 1);
    json_t *result = json_object();
    if (!json_array_size(json_object_get(cli->result, "results")))
        fprintf(cli->out, "On %s: medians, and the range.\n%-12s %-24s %10s %5s %26s %24s %9s\n",
                fnc_device_info(c->held.device)->name, "model", "deck", "corners", "type",
                "window, ms", "step, ms", "peak, GiB");
    json_array_append_new(json_object_get(cli->result, "results"), result);
    put_text(result, "model", compiled->model->name);
    put_text(result, "deck", deck);
    put_text(result, "device", fnc_device_info(c->held.device)->name);
    put_text(result, "precision", precision_name(compiled));
    put_count(result, "corners", corners);
    put_count(result, "peak_bytes", (int64_t)timing->peak_bytes);
    put_number(result, "bind_seconds", timing->bind_seconds);
    const char *shown[2];
    for (int i = 0; i < 2; i++) {
        FncTimes times = i ? timing->step : timing->window;
        put_number(result, i ? "step_ms" : "window_ms", times.median);
        json_object_set_new(result, i ? "step_range_ms" : "window_range_ms",
                            json_pack("[ff]", times.least, times.most));
        shown[i] =
            fnc_format(cli->arena, "%.2f (%.2f-%.2f)", times.median, times.least, times.most);
    }
    fprintf(cli->out, "%-12s %-24s %10ld %5s %26s %24s %9.2f\n", compiled->model->name, deck,
            corners, precision_name(compiled), shown[0], shown[1],
            (double)timing->peak_bytes / (1 << 30));
    if (!cli->args.profile) return;
    json_object_set_new(result, "window_kernels", profile(cli, c, FNC_PROGRAM_WINDOW));
    json_object_set_new(result, "step_kernels", profile(cli, c, FNC_PROGRAM_STEP));
}

/* Each pair gets a fresh engine, so that its peak memory is its own. */
static bool bench_one(Cli *cli, const FncCompiled *compiled, const char *deck) {
    FncRecipe recipe;
    FncTiming timing;
    int repeats = cli->args.repeats > 0                                  ? (int)cli->args.repeats
                  : compiled->options.machine.target.backend == FNC_CUDA ? 20
                                                                         : 3;
    FncRun *run = fnc_run_open(deck, (FncRunOptions){.no_ground_strip = true}, cli->err);
    FncEngine *engine =
        run ? fnc_engine_new(compiled, (int)fmax(cli->args.threads, 0), 0, cli->err) : NULL;
    FncCase *c = engine ? fnc_case_new(engine, fnc_run_geometry(run), cli->err) : NULL;
    bool good = c && fnc_read_recipe(compiled->model, &recipe, cli->err) &&
                fnc_time_case(c, &recipe, repeats, &timing, cli->err);
    if (good)
        report(cli, c, fnc_run_geometry(run), deck, &timing);
    else if (engine)
        fnc_set_error(cli->err, (FncLoc){.file = deck}, "%s", cli->err->text);
    good = good && fnc_device_wait(engine->held.device, cli->err);
    fnc_case_free(c);
    fnc_engine_free(engine);
    if (run) fnc_run_close(run);
    return good;
}

static bool bench(Cli *cli) {
    if (!cli->args.decks.count) FNC_PUSH(cli->arena, cli->args.decks, FNC_MODELS_DIR "/sample.h5");
    json_object_set_new(cli->result, "results", json_array());
    FNC_EACH(path, cli->args.files) {
        FncStoredModel stored;
        FncCompiled compiled;
        FNC_TRY(
            load_model(cli, *path, &stored) && set_up_compiler(cli, &stored, true, &compiled) &&
            fnc_compile(&compiled, 1U << FNC_PROGRAM_STEP | 1U << FNC_PROGRAM_WINDOW, cli->err));
        FNC_EACH(deck, cli->args.decks) FNC_TRY(bench_one(cli, &compiled, *deck));
    }
    return true;
}

const Command bench_command = {
    .name = "bench",
    .operands = "MODEL...",
    .summary = "Time a training window and a rollout step of each model on each deck",
    .example = "fnc bench models/halo.yaml models/m3.yaml --deck tests/decks/median.fds",
    .options = MODEL_OPTIONS "deck repeats profile threads ",
    .fewest_files = 1,
    .most_files = INT_MAX,
    .run = bench};
