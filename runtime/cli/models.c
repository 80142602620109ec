/* From a path and the command line to a model and its compiler. */
#include "ir/base/file.h"
#include "ir/front/front.h"
#include "runtime/cli/cli.h"
#include "runtime/train/checkpoint.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define LAST_FOLDER ".fnc"
#define LAST_FILE LAST_FOLDER "/last"

bool is_yaml_path(const char *path) {
    return fnc_ends_with(path, ".yaml") || fnc_ends_with(path, ".yml");
}

bool is_model_path(const char *path) {
    return is_yaml_path(path) || fnc_ends_with(path, ".fnc") || fnc_ends_with(path, ".safetensors");
}

const char *find_model(Cli *cli, const char *path) {
    const char *bundled = fnc_format(cli->arena, FNC_MODELS_DIR "/%s.yaml", path);
    return access(path, F_OK) && !access(bundled, F_OK) ? bundled : path;
}

static bool read_any_model(Cli *cli, const char *path, FncStoredModel *stored) {
    *stored = (FncStoredModel){.overrides = cli->args.set};
    if (is_yaml_path(path) || !is_model_path(path))
        return fnc_read_model(cli->arena, find_model(cli, path), cli->layers, cli->args.set,
                              &stored->model, cli->err);
    if (cli->args.set.count)
        return fail_usage(cli, "%s: is already compiled; give --set to fnc compile", path);
    FncTensorFile file = {0};
    return fnc_ends_with(path, ".fnc")
               ? fnc_read_stored_model(cli->arena, path, stored, cli->err)
               : fnc_read_checkpoint(cli->arena, path, &file, stored, cli->err);
}

bool load_model(Cli *cli, const char *path, FncStoredModel *stored) {
    FncRecipe recipe;
    FNC_TRY(read_any_model(cli, path, stored) &&
            fnc_read_recipe(&stored->model, &recipe, cli->err));
    if (cli->args.precision) stored->precision = cli->args.precision;
    /* Only the choice of a CPU is kept, so that a model built for a GPU still runs without one. */
    if (cli->args.target) stored->target = fnc_same(cli->args.target, "cpu") ? "cpu" : NULL;
    FncNames passes = pass_names(cli, false);
    FNC_EACH(name, cli->args.disable) {
        if (fnc_find_name(passes.at, passes.count, *name) < 0)
            return fail_usage(cli, "--disable: '%s' is not an optimisation; %s", *name,
                              fnc_suggest(cli->arena, *name, passes.at, passes.count));
        FNC_PUSH(cli->arena, stored->disabled, *name);
    }
    return true;
}

static bool choose_target(Cli *cli, const char *wanted, bool must_run, FncTarget *target) {
    const char *sm = wanted ? fnc_after(wanted, "sm_") : NULL;
    *target = sm ? (FncTarget){FNC_CUDA, (int)strtol(sm, NULL, 10)} : (FncTarget){FNC_CPU, 0};
    if ((wanted && fnc_same(wanted, "cpu")) || (sm && !must_run)) return true;
    FncTarget asked = *target;
    FNC_TRY(fnc_detect_target(target, cli->err));
    if (wanted && target->backend == FNC_CPU && !must_run) *target = (FncTarget){FNC_CUDA, 90};
    if (wanted && (target->backend == FNC_CPU || (sm && asked.sm != target->sm)))
        return fnc_fail(
            cli->err,
            "--target %s: this machine has no such GPU; leave the option out to use its %s", wanted,
            target_name(cli->arena, *target));
    return true;
}

bool set_up_compiler(Cli *cli, const FncStoredModel *stored, bool must_run, FncCompiled *compiled) {
    FncRecipe recipe;
    FNC_TRY(fnc_read_recipe(&stored->model, &recipe, cli->err));
    *compiled = (FncCompiled){.arena = cli->arena,
                              .model = &stored->model,
                              .window = (int)recipe.window,
                              .options = {.added = cli->passes, .disabled = stored->disabled}};
    FncMachine *machine = &compiled->options.machine;
    FNC_TRY(choose_target(cli, cli->args.target ? cli->args.target : stored->target, must_run,
                          &machine->target));
    machine->bf16 = stored->precision ? fnc_same(stored->precision, "bf16")
                                      : machine->target.backend == FNC_CUDA && recipe.fp32 == 0;
    machine->library_only = cli->args.conv && fnc_same(cli->args.conv, "cudnn");
    return true;
}

const char *target_name(FncArena *arena, FncTarget target) {
    return target.backend == FNC_CPU
               ? "cpu"
               : fnc_format(arena, "sm_%d%s", target.sm, target.sm == 90 ? "a" : "");
}

const char *precision_name(const FncCompiled *compiled) {
    return compiled->options.machine.bf16 ? "bf16" : "fp32";
}

void remember_model(const char *path) {
    FncError err;
    if (!fnc_make_folders(LAST_FOLDER, &err) ||
        !fnc_write_file(LAST_FILE, path, strlen(path), &err))
        fprintf(stderr, "note: %s; name the model when you run it\n", err.text);
}

const char *remembered_model(Cli *cli) {
    if (!access(LAST_FILE, F_OK))
        return fnc_read_file(cli->arena, LAST_FILE, PATH_MAX, NULL, cli->err);
    fnc_set_error(cli->err, (FncLoc){0},
                  "no model has been compiled in this folder; run fnc compile models/m3.yaml, or "
                  "name a .fnc file");
    return NULL;
}
