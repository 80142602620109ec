/* fnc run: from the command line to a trainer, and the report when it has finished. */
#include "runtime/cli/run.h"

#include "runtime/cli/rollouts.h"

#include <limits.h>
#include <math.h>
#include <xxhash.h>

#define BRIEF_RATE 0.03
enum {
    SAMPLE_STEPS_CPU = 16,
    MOST_BRIEF_STEPS = 24,
    SAMPLE_STEPS_GPU = 2000,
    BRIEF_ERROR_STEPS = 8
};

static bool open_data(Job *job, FncNames paths, int fewest_frames, FncDataset *data) {
    Cli *cli = job->cli;
    FNC_EACH(path, paths) {
        if (fnc_is_model_path(*path))
            return fail_usage(cli, "%s: is a model and not data; name one model, first", *path);
        FNC_PUSH(cli->arena, *data, (FncSeries){});
        FncSeries *series = &data->at[data->count - 1];
        FNC_TRY(fnc_series_open(series, *path, run_options(cli), fewest_frames, cli->err));
        if (leads(job)) print_notes(series->run);
    }
    return true;
}

static bool open_all_data(Job *job) {
    const FncPlan *plan = &job->trainer.plan;
    const char *sample = bundled_path(job->cli->arena, "sample.h5");
    double longest = plan->stages.at[0].window;
    FNC_EACH(stage, plan->stages)
        if (stage->steps > 0) longest = fmax(longest, stage->window);
    if (!job->paths.count && leads(job))
        fprintf(stderr, "No data given, so this is a %srun on the bundled sample, %s.\n",
                fnc_plan_steps(plan) <= SAMPLE_STEPS_GPU ? "brief " : "", sample);
    return open_data(job, job->paths.count ? job->paths : (FncNames){&sample, 1}, (int)longest + 1,
                     &job->trainer.data) &&
           open_data(job, job->cli->args.validate, 2, &job->trainer.validation);
}

static bool is_brief(const Job *job) {
    return !job->paths.count && fnc_plan_steps(&job->trainer.plan) <= MOST_BRIEF_STEPS;
}

/* A rate for thousands of steps hardly moves the loss in a few, and the model learns too little for
 * its own states to be worth training on. */
static void suit_to_few_steps(FncRecipe *recipe, FncNames overrides) {
    bool rate_given = false;
    FNC_EACH(text, overrides) rate_given = rate_given || fnc_after(*text, "training.rate=");
    if (!rate_given) recipe->rate = fmax(recipe->rate, BRIEF_RATE);
    recipe->pushforward_after = 1;
}

/* The model's plan, as the command line and the sample change it. */
static bool choose_plan(Job *job) {
    const Args *args = &job->cli->args;
    FncPlan *plan = &job->trainer.plan;
    FNC_TRY(fnc_read_plan(&job->stored.model, plan, job->cli->err));
    bool on_gpu = job->compiled.options.machine.target.backend == FNC_CUDA;
    int64_t sample_steps = on_gpu ? SAMPLE_STEPS_GPU : SAMPLE_STEPS_CPU;
    if (args->steps >= 0)
        fnc_plan_set_steps(plan, (int64_t)args->steps);
    else if (!job->paths.count && fnc_plan_steps(plan) > sample_steps)
        fnc_plan_set_steps(plan, sample_steps);
    FNC_EACH(stage, plan->stages) {
        if (args->slots > 0) stage->slots = args->slots;
        if (is_brief(job)) suit_to_few_steps(stage, job->stored.overrides);
    }
    return true;
}

/* Rank 0 goes first. So a mistake is reported once, and the others find their kernels built. */
static void await_compiler(Job *job) { fnc_team_share(&job->team, &(char){}, 1); }

static bool make_engine(Job *job) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    FncOptions *options = &job->compiled.options;
    trainer->team = &job->team;
    trainer->sampler =
        (FncSampler){.seed = (uint64_t)fmax(cli->args.seed, 0), .ranks = job->team.size};
    if (job->team.size > 1) options->lone_total = fnc_large_tensor_size(&job->stored.model);
    FNC_TRY(check_gpus(job));
    FNC_TRY(trainer->programs = fnc_compile_plan(&job->compiled, fnc_programs_for(&trainer->plan),
                                                 &trainer->plan, cli->err));
    if (leads(job)) await_compiler(job);
    FNC_TRY(job->device = fnc_device_open_nth(
                options->machine.target.backend, (int)fmax(cli->args.threads, 0),
                job->ranks.local_rank, job->ranks.local_size, cli->err));
    trainer->engine = fnc_engine_on(job->device, &job->compiled, trainer->sampler.seed, cli->err);
    return trainer->engine;
}

/* Of all that decides what the ranks exchange, and how each rounds it. */
static uint64_t settings_hash(const Job *job) {
    const FncTrainer *trainer = &job->trainer;
    FncText text;
    FILE *out = fnc_text_open(&text);
    json_t *plan = fnc_plan_json(&trainer->plan);
    json_dumpf(plan, out, 0);
    json_decref(plan);
    fprintf(out, "%lu %s %s %ld %d", trainer->sampler.seed, fnc_device_info(job->device)->name,
            precision_name(&job->compiled), trainer->engine->parameter_layout.size,
            trainer->validation.count);
    /* The others read the model minutes after rank 0, and it may have been edited by then. */
    fputs(fnc_model_text(job->cli->arena, &job->stored), out);
    FNC_EACH(series, trainer->data) fprintf(out, " %lx", series->fingerprint);
    const char *all = fnc_text_close(&text, job->cli->arena);
    return XXH3_64bits(all, strlen(all));
}

static bool check_ranks_agree(Job *job) {
    return fnc_team_agrees(&job->team, settings_hash(job)) ||
           fnc_fail(job->cli->err, "the ranks differ in their model, options, data or kind of GPU");
}

/* Before NCCL starts, and again once the data has its fingerprints. */
static bool start_trainer(Job *job) {
    job->trainer.cache_budget = cache_budget(job->cli);
    return check_ranks_agree(job) && fnc_trainer_start(&job->trainer, job->cli->err) &&
           check_ranks_agree(job);
}

/* Data that streams may take many minutes to read. */
static bool find_statistics(Job *job) {
    FncTrainer *trainer = &job->trainer;
    if (leads(job) && trainer->cache->streams && trainer->engine->statistic_layout.parts.count)
        fputs("Reading all of the training data for its statistics.\n", stderr);
    return fnc_find_statistics(trainer->engine, trainer->data, &job->team, job->cli->err);
}

/* A file other than the model's own is not kept, since a run lasts long. */
static bool start_from_weights(Job *job, bool own, bool *has_statistics) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    FncArena scratch = {};
    FncTensorFile file = job->stored.checkpoint;
    bool good = (own || fnc_read_weights(&scratch, cli->args.init, &file, cli->err)) &&
                fnc_load_weights(trainer->engine, file, cli->args.init, has_statistics, cli->err);
    if (good) {
        trainer->inherited = fnc_trained_conditions(cli->arena, &file);
        fnc_inherit_ramps(&trainer->plan, &file);
    }
    fnc_arena_free(&scratch);
    return good;
}

static bool start_run(Job *job) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    /* The bundled file is not taken, since the user may mean NAME.fnc, with its own settings. */
    const char *first = job->paths.count ? job->paths.at[0] : NULL;
    if (first && !fnc_same(find_model(cli, first), first))
        return fnc_fail(cli->err,
                        "%s: no such file; to train the bundled model, run fnc compile %s and "
                        "leave the name out here",
                        first, first);
    const char *model = first && fnc_is_model_path(first) ? (job->paths.count--, *job->paths.at++)
                                                          : remembered_model(cli);
    FNC_TRY(model && load_model(cli, model, &job->stored) &&
            set_up_compiler(cli, &job->stored, true, &job->compiled));
    if (!cli->args.init && fnc_ends_with(model, ".safetensors")) cli->args.init = model;
    FNC_TRY(choose_plan(job) && open_all_data(job) && (!leads(job) || check_new_folder(job)) &&
            make_engine(job));
    bool has_statistics = false;
    FNC_TRY(!cli->args.init || start_from_weights(job, cli->args.init == model, &has_statistics));
    FNC_TRY(start_trainer(job) && (has_statistics || find_statistics(job)) &&
            fnc_fixed_loss(trainer, &trainer->history.first_loss, cli->err));
    return isfinite(trainer->history.first_loss) ||
           fnc_fail(cli->err,
                    "the loss is not finite before training; check it for a division by 0");
}

static bool check_resume_options(Cli *cli) {
    const Args *args = &cli->args;
    const struct {
        const char *name;
        bool given;
    } settled[] = {{"a model", args->files.count && fnc_is_model_path(args->files.at[0])},
                   {"--out", args->out},
                   {"--steps", args->steps >= 0},
                   {"--slots", args->slots >= 0},
                   {"--seed", args->seed >= 0},
                   {"--init", args->init},
                   {"--set", args->set.count},
                   {"--precision", args->precision},
                   {"--disable", args->disable.count}};
    for (int i = 0; i < FNC_COUNT(settled); i++)
        if (settled[i].given)
            return fail_usage(cli,
                              "--resume continues a run as it was, so leave out %s; to change the "
                              "run, start a new one from its checkpoint",
                              settled[i].name);
    return true;
}

static bool resume_run(Job *job) {
    Cli *cli = job->cli;
    const FncTensorFile *file = &job->stored.checkpoint;
    FNC_TRY(check_resume_options(cli) && reopen_folder(job));
    const char *path = in_folder(job, CHECKPOINT_FILE);
    FNC_TRY(fnc_read_checkpoint(cli->arena, path, &job->stored, cli->err) &&
            fnc_checkpoint_plan(file, path, &job->stored.model, &job->trainer.plan, cli->err));
    /* Checkpoints of 0.1.0 have no visits, and drew each step afresh. */
    FNC_EACH(stage, job->trainer.plan.stages) stage->visit = fmax(stage->visit, 1);
    return set_up_compiler(cli, &job->stored, true, &job->compiled) && open_all_data(job) &&
           make_engine(job) && start_trainer(job) &&
           fnc_restore_training(&job->trainer, file, path, cli->err);
}

static bool report_errors(Job *job, FncSeries *series, json_t *results) {
    Cli *cli = job->cli;
    FncFieldErrors errors;
    FNC_TRY(fnc_field_errors(cli->arena, series, is_brief(job) ? BRIEF_ERROR_STEPS : INT_MAX,
                             &errors, cli->err));
    json_array_append_new(results, json_pack("{so so}", "run", fnc_json_text(series->path),
                                             "fields", errors_json(cli, errors)));
    fprintf(cli->out, "\nErrors on %s%s, in transformed units:\n%-18s %10s %12s %14s\n",
            series->path,
            job->trainer.validation.count || !job->trainer.step ? "" : " (training data)", "field",
            "one step", "persistence", "rollout VRMSE");
    FNC_EACH(error, errors) {
        const char *name = fnc_format(cli->arena, "%s.%s", error->state, error->field);
        fprintf(cli->out, "%-18s %10.4g %12.4g %14s\n", name, error->one_step, error->persistence,
                isnan(error->vrmse) ? "-" : fnc_format(cli->arena, "%.3g", error->vrmse));
    }
    return true;
}

static bool report(Job *job, double final_loss) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    const FncHistory *history = &trainer->history;
    put_number(cli->result, "final_loss", final_loss);
    put_count(cli->result, "skipped_steps", fnc_optimizer_counts(&trainer->optimizer).skipped);
    json_t *results = json_array();
    json_object_set_new(cli->result, "errors", results);
    FncDataset judged =
        trainer->validation.count
            ? trainer->validation
            : (FncDataset){trainer->data.at, trainer->step ? 1 : trainer->data.count};
    FNC_EACH(series, judged) {
        FNC_TRY(report_errors(job, series, results));
        FNC_PUSH(cli->arena, job->judged, series->path);
    }
    fprintf(cli->out, "\nLoss on fixed windows: %.4g before, %.4g after.\nCheckpoint: %s\n",
            history->first_loss, final_loss, in_folder(job, CHECKPOINT_FILE));
    if (history->best_step) {
        put_text(cli->result, "best_checkpoint", in_folder(job, BEST_FILE));
        put_count(cli->result, "best_step", history->best_step);
        put_number(cli->result, "best_score", history->best_score);
        fprintf(cli->out, "Best on validation: %s, of step %ld, with a mean VRMSE of %.3g.\n",
                in_folder(job, BEST_FILE), history->best_step, history->best_score);
    }
    return write_json(job, "summary.json", cli->result);
}

static bool run_job(Job *job) {
    Cli *cli = job->cli;
    FncTrainer *trainer = &job->trainer;
    double final_loss = 0;
    if (!leads(job)) await_compiler(job);
    FNC_TRY(cli->args.resume ? resume_run(job) : start_run(job));
    if (job->team.size > 1 && !fnc_team_agrees(&job->team, fnc_weights_hash(trainer)))
        return fnc_fail(cli->err,
                        "the ranks start from different weights; give each the same files");
    FNC_TRY(cli->args.resume || !leads(job) || make_folder(job));
    put_count(cli->result, "ranks", job->team.size);
    put_text(cli->result, "model", job->stored.model.name);
    put_text(cli->result, "target",
             fnc_target_name(cli->arena, job->compiled.options.machine.target));
    put_text(cli->result, "device", fnc_device_info(trainer->engine->held.device)->name);
    put_text(cli->result, "precision", precision_name(&job->compiled));
    put_count(cli->result, "kernels_built", job->compiled.counts.compiled);
    put_number(cli->result, "first_loss", trainer->history.first_loss);
    return train(job, &final_loss) && (!leads(job) || report(job, final_loss));
}

/* The page of fnc eval for the last checkpoint, with the curves of training. */
static bool write_page(const Job *job, const char *path) {
    Cli *cli = job->cli, inner = *cli;
    FncText unwanted;
    inner.args.report = path;
    inner.args.init = NULL;
    inner.args.set = inner.args.disable = (FncNames){};
    inner.result = json_object();
    inner.out = fnc_text_open(&unwanted);
    FncNames logged = {}, checkpoint = {(const char *[]){in_folder(job, CHECKPOINT_FILE)}, 1};
    FNC_PUSH(cli->arena, logged, "loss");
    FNC_EACH(output, job->stored.model.graph->outputs)
        if (fnc_after(output->name, "report."))
            FNC_PUSH(cli->arena, logged, fnc_after(output->name, "report."));
    bool good =
        start_report(&inner, fnc_format(cli->arena, "Training of %s", job->stored.model.name)) &&
        report_log(&inner, in_folder(job, METRICS_FILE), logged) &&
        report_log(&inner, in_folder(job, VALIDATION_FILE),
                   (FncNames){(const char *[]){"score"}, 1}) &&
        evaluate(&inner, checkpoint, job->judged);
    /* The page of a rollout that blew up is written too, and says so. */
    good = good || json_object_get(inner.result, "report");
    fnc_text_close(&unwanted, cli->arena);
    json_decref(inner.result);
    json_decref(inner.report);
    FNC_TRY(good);
    put_text(cli->result, "report", path);
    fprintf(cli->out, "Report: %s\n", path);
    return true;
}

static bool run(Cli *cli) {
    Job job = {.cli = cli, .paths = cli->args.files, .folder.lock = -1};
    bool good = check_output(cli, "--report", cli->args.report, ".html") && start_ranks(&job) &&
                run_job(&job);
    end_ranks(&job, good);
    close_folder(&job);
    fnc_data_cache_free(job.trainer.cache);
    FNC_EACH(series, job.trainer.data) fnc_series_close(series);
    FNC_EACH(series, job.trainer.validation) fnc_series_close(series);
    fnc_engine_free(job.trainer.engine);
    fnc_device_close(job.device);
    if (good && cli->args.report) return write_page(&job, cli->args.report);
    if (good && !job.paths.count && !is_brief(&job) &&
        !write_page(&job, in_folder(&job, "report.html")))
        fprintf(stderr, "note: there is no report: %s\n", cli->err->text);
    return good;
}

const Command run_command = {
    .name = "run",
    .operands = "[MODEL.fnc] [DATA...]",
    .summary =
        "Train the last compiled model on FDS runs or prepared files, or briefly on the sample",
    .example = "fnc run m3.fnc run1 run2 run3 --validate run5 --steps 4000 --out first-try",
    .options = MODEL_OPTIONS "out steps slots gpus timeout cache seed validate init report resume "
                             "threads no-ground-strip roles ",
    .most_files = INT_MAX,
    .run = run};
