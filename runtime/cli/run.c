#include "ir/base/file.h"
#include "runtime/cli/cli.h"
#include "runtime/eval/errors.h"
#include "runtime/train/checkpoint.h"

#include <limits.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUNS_FOLDER "fnc-runs"
#define BRIEF_RATE 0.03
enum {
    SAMPLE_STEPS_CPU = 16,
    MOST_BRIEF_STEPS = 24,
    SAMPLE_STEPS_GPU = 2000,
    BRIEF_ERROR_STEPS = 8,
    LOG_EVERY_GPU = 25
};

typedef struct {
    Cli *cli;
    FncStoredModel stored;
    FncCompiled compiled;
    FncTrainer trainer;
    FncDataset validation;
    const char *folder;
    bool new_folder;
    bool brief; /* a few steps on the sample, to show that it works */
} Job;

static bool on_gpu(const Job *job) {
    return job->compiled.options.machine.target.backend == FNC_CUDA;
}
static const char *in_folder(const Job *job, const char *name) {
    return fnc_format(job->cli->arena, "%s/%s", job->folder, name);
}

static bool open_data(Job *job, FncNames paths, int fewest_frames, FncDataset *data) {
    Cli *cli = job->cli;
    FNC_EACH(path, paths) {
        if (fnc_is_model_path(*path))
            return fail_usage(cli, "%s: is a model and not data; name one model, first", *path);
        FNC_PUSH(cli->arena, *data, (FncSeries){0});
        FncSeries *series = &data->at[data->count - 1];
        FNC_TRY(fnc_series_open(series, *path, run_options(cli), fewest_frames, cli->err));
        print_notes(series->run);
    }
    return true;
}

/* A rate for thousands of steps hardly moves the loss in a few, and the model learns too little for
 * its own states to be worth training on. */
static void suit_to_few_steps(FncRecipe *recipe, FncNames overrides) {
    bool rate_given = false;
    FNC_EACH(text, overrides) rate_given = rate_given || fnc_after(*text, "training.rate=");
    if (!rate_given) recipe->rate = fmax(recipe->rate, BRIEF_RATE);
    recipe->pushforward_after = 1;
}

static bool read_inputs(Job *job) {
    Cli *cli = job->cli;
    FncNames paths = cli->args.files;
    const char *model = paths.count && fnc_is_model_path(paths.at[0]) ? (paths.count--, *paths.at++)
                                                                      : remembered_model(cli);
    FNC_TRY(model && load_model(cli, model, &job->stored) &&
            set_up_compiler(cli, &job->stored, true, &job->compiled));
    if (!cli->args.init && fnc_ends_with(model, ".safetensors")) cli->args.init = model;
    FncRecipe *recipe = &job->trainer.recipe;
    FNC_TRY(fnc_read_recipe(&job->stored.model, recipe, cli->err));
    if (!paths.count)
        recipe->steps = fmin(recipe->steps, on_gpu(job) ? SAMPLE_STEPS_GPU : SAMPLE_STEPS_CPU);
    if (cli->args.steps >= 0) recipe->steps = cli->args.steps;
    job->brief = !paths.count && recipe->steps <= MOST_BRIEF_STEPS;
    if (job->brief) suit_to_few_steps(recipe, job->stored.overrides);
    const char *sample = FNC_MODELS_DIR "/sample.h5";
    if (!paths.count)
        fprintf(stderr, "No data given, so this is a %srun on the bundled sample, %s.\n",
                recipe->steps <= SAMPLE_STEPS_GPU ? "brief " : "", sample);
    return open_data(job, paths.count ? paths : (FncNames){&sample, 1}, job->compiled.window + 1,
                     &job->trainer.data) &&
           open_data(job, cli->args.validate, 2, &job->validation);
}

/* Before training, so that a folder that cannot be written costs no time. */
static bool make_folder(Job *job) {
    Cli *cli = job->cli;
    const char *folder = cli->args.out;
    job->new_folder = !folder || access(folder, F_OK);
    FNC_TRY(fnc_make_folders(folder ? folder : RUNS_FOLDER, cli->err));
    for (int number = 1; !folder; number++) {
        const char *name = strrchr(fnc_format(cli->arena, "/%s", job->stored.model.name), '/');
        folder = fnc_format(cli->arena, RUNS_FOLDER "%s-%d", name, number);
        if (mkdir(folder, 0777) && !access(folder, F_OK)) folder = NULL;
    }
    job->folder = folder;
    if (access(in_folder(job, "."), W_OK))
        return fnc_fail(cli->err, "%s: cannot write there; choose another --out", folder);
    return access(in_folder(job, "checkpoint.safetensors"), F_OK) ||
           fnc_fail(cli->err, "%s: already holds a checkpoint; choose another --out, or remove it",
                    folder);
}

static bool prepare(Job *job) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    trainer->seed = (uint64_t)fmax(cli->args.seed, 0);
    unsigned unused = trainer->recipe.pushforward_after == 1 ? 1U << FNC_PROGRAM_PUSHED : 0;
    FNC_TRY(fnc_compile(&job->compiled, FNC_ALL_PROGRAMS & ~unused & ~(1U << FNC_PROGRAM_PHYSICAL),
                        cli->err));
    FNC_TRY(trainer->engine = fnc_engine_new(&job->compiled, (int)fmax(cli->args.threads, 0),
                                             trainer->seed, cli->err));
    bool has_statistics = false;
    if (cli->args.init)
        FNC_TRY(fnc_load_weights(trainer->engine, cli->args.init, &has_statistics, cli->err));
    FNC_EACH(series, trainer->data) FNC_TRY(fnc_series_load(series, trainer->engine, cli->err));
    FNC_EACH(series, job->validation) FNC_TRY(fnc_series_load(series, trainer->engine, cli->err));
    return (has_statistics || fnc_find_statistics(trainer->engine, trainer->data, cli->err)) &&
           fnc_optimizer_start(&trainer->optimizer, trainer->engine, &trainer->recipe, cli->err);
}

/* Returns the loss. */
static double log_step(const Job *job, FILE *log) {
    const FncTrainer *trainer = &job->trainer;
    json_t *line = json_object();
    float loss = 0, value = 0;
    put_count(line, "step", trainer->step);
    put_number(line, "rate", trainer->rate);
    fnc_bound_read(trainer->last, "loss", &loss);
    put_number(line, "loss", loss);
    put_number(line, "gradient_norm", fnc_optimizer_counts(&trainer->optimizer).norm);
    FNC_EACH(output, job->stored.model.graph->outputs) {
        if (!fnc_after(output->name, "report.")) continue;
        fnc_bound_read(trainer->last, output->name, &value);
        put_number(line, fnc_after(output->name, "report."), value);
    }
    json_dumpf(line, log, JSON_REAL_PRECISION(9));
    fputc('\n', log);
    json_decref(line);
    return loss;
}

static bool train(Job *job, double *final_loss) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    int64_t steps = (int64_t)trainer->recipe.steps;
    fprintf(stderr, "Training %s on %s in %s: %ld steps at a peak rate of %g on %d run%s.\n",
            job->stored.model.name, fnc_device_info(trainer->engine->held.device)->name,
            precision_name(&job->compiled), steps, trainer->recipe.rate, trainer->data.count,
            trainer->data.count == 1 ? "" : "s");
    Progress progress = start_progress("step", steps);
    FncText text;
    FILE *log = fnc_text_open(&text);
    bool good = true;
    while (good && trainer->step < steps) {
        good = fnc_train_step(trainer, cli->err);
        /* Reading a loss stops a GPU's queue from running ahead. */
        if (!good || (on_gpu(job) && trainer->step % LOG_EVERY_GPU && trainer->step < steps))
            continue;
        char note[32];
        snprintf(note, sizeof note, "loss %.4g", log_step(job, log));
        good = fnc_check_progress(trainer, cli->err);
        show_progress(&progress, trainer->step, note);
    }
    const char *lines = fnc_text_close(&text, cli->arena);
    put_number(cli->result, "training_seconds", fnc_now() - progress.start);
    FNC_TRY(good && fnc_fixed_loss(trainer, final_loss, cli->err));
    if (!isfinite(*final_loss))
        return fnc_fail(cli->err,
                        "training diverged: the loss is no longer finite; lower the rate");
    const char *checkpoint = in_folder(job, "checkpoint.safetensors");
    FNC_TRY(fnc_write_checkpoint(checkpoint, trainer, &job->stored, cli->err));
    put_text(cli->result, "checkpoint", checkpoint);
    return fnc_write_file(in_folder(job, "metrics.jsonl"), lines, strlen(lines), cli->err);
}

static bool report_errors(Job *job, FncSeries *series, json_t *results) {
    Cli *cli = job->cli;
    FncFieldErrors errors;
    FNC_TRY(fnc_field_errors(cli->arena, series, job->brief ? BRIEF_ERROR_STEPS : INT_MAX, &errors,
                             cli->err));
    json_t *fields = json_object();
    json_array_append_new(
        results, json_pack("{so so}", "run", fnc_json_text(series->path), "fields", fields));
    fprintf(cli->out, "\nErrors on %s%s, in transformed units:\n%-18s %10s %12s %14s\n",
            series->path, job->validation.count || !job->trainer.step ? "" : " (training data)",
            "field", "one step", "persistence", "rollout VRMSE");
    FNC_EACH(error, errors) {
        const char *name = fnc_format(cli->arena, "%s.%s", error->state, error->field);
        json_t *field = json_object();
        json_object_set_new(fields, name, field);
        put_number(field, "one_step", error->one_step);
        put_number(field, "persistence", error->persistence);
        put_number(field, "vrmse", error->vrmse);
        fprintf(cli->out, "%-18s %10.4g %12.4g %14s\n", name, error->one_step, error->persistence,
                isnan(error->vrmse) ? "-" : fnc_format(cli->arena, "%.3g", error->vrmse));
    }
    return true;
}

static bool run_job(Job *job) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    double first_loss = 0, final_loss = 0;
    FNC_TRY(read_inputs(job) && prepare(job) && fnc_fixed_loss(trainer, &first_loss, cli->err));
    if (!isfinite(first_loss))
        return fnc_fail(cli->err,
                        "the loss is not finite before training; check it for a division by 0");
    put_text(cli->result, "model", job->stored.model.name);
    put_text(cli->result, "target",
             fnc_target_name(cli->arena, job->compiled.options.machine.target));
    put_text(cli->result, "device", fnc_device_info(trainer->engine->held.device)->name);
    put_text(cli->result, "precision", precision_name(&job->compiled));
    put_count(cli->result, "kernels_built", job->compiled.counts.compiled);
    put_number(cli->result, "first_loss", first_loss);
    FNC_TRY(make_folder(job) && train(job, &final_loss));
    put_number(cli->result, "final_loss", final_loss);
    put_count(cli->result, "steps", trainer->step);
    put_count(cli->result, "skipped_steps", fnc_optimizer_counts(&trainer->optimizer).skipped);

    json_t *results = json_array();
    json_object_set_new(cli->result, "errors", results);
    FncDataset judged =
        job->validation.count
            ? job->validation
            : (FncDataset){trainer->data.at, trainer->step ? 1 : trainer->data.count};
    FNC_EACH(series, judged) FNC_TRY(report_errors(job, series, results));
    fprintf(cli->out, "\nLoss on fixed windows: %.4g before, %.4g after.\nCheckpoint: %s\n",
            first_loss, final_loss, in_folder(job, "checkpoint.safetensors"));
    FncText text;
    json_dumpf(cli->result, fnc_text_open(&text), JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    const char *summary = fnc_text_close(&text, cli->arena);
    return fnc_write_file(in_folder(job, "summary.json"), summary, strlen(summary), cli->err);
}

static bool run(Cli *cli) {
    Job job = {.cli = cli};
    bool good = run_job(&job);
    FNC_EACH(series, job.trainer.data) fnc_series_close(series);
    FNC_EACH(series, job.validation) fnc_series_close(series);
    fnc_engine_free(job.trainer.engine);
    /* rmdir takes only an empty folder. */
    if (!good && job.folder && job.new_folder && !rmdir(job.folder) && !cli->args.out)
        rmdir(RUNS_FOLDER);
    return good;
}

const Command run_command = {
    .name = "run",
    .operands = "[MODEL.fnc] [DATA...]",
    .summary =
        "Train the last compiled model on FDS runs or prepared files, or briefly on the sample",
    .example = "fnc run m3.fnc run1 run2 run3 --validate run5 --steps 4000 --out first-try",
    .options = MODEL_OPTIONS "out steps seed validate init threads no-ground-strip roles ",
    .most_files = INT_MAX,
    .run = run};
