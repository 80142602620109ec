/* The loop around the trainer's steps: logging, validation, checkpoints and signals. */
#include "ir/base/file.h"
#include "runtime/cli/run.h"
#include "runtime/eval/errors.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    Job *job;
    FncTrainer *trainer;
    int64_t steps;
    Progress progress;
    double saved_at;
    bool sound; /* the last step that was read had a finite gradient */
} Loop;

static volatile sig_atomic_t stop_signal; /* a handler can reach nothing else */
static void note_signal(int number) { stop_signal = number; }

/* ---- Metrics ---- */

/* A report's name has no '.', so those with one are free for training's own use. */
static json_t *metrics_of(const FncTrainer *trainer, const FncStepRecord *record) {
    FncArena scratch = {0};
    json_t *line = json_object();
    put_count(line, "step", record->step);
    put_number(line, "rate", record->rate);
    FNC_EACH(part, trainer->engine->measure_layout.parts) {
        const char *report = fnc_after(part->name, "report.");
        put_number(line, report ? report : part->name, record->measures[part->offset]);
    }
    put_number(line, "gradient_norm", record->counts.norm);
    if (record->stage->name) put_text(line, "training.stage", record->stage->name);
    put_count(line, "training.pushforward", record->pushed);
    for (int i = 0; i < trainer->plan.ramps.count; i++)
        put_number(line, fnc_format(&scratch, "control.%s", trainer->plan.ramps.at[i].control),
                   record->controls[i]);
    fnc_arena_free(&scratch);
    return line;
}

static bool read_steps(Loop *loop) {
    Job *job = loop->job;
    FncStepRecords records;
    FNC_TRY(fnc_read_steps(loop->trainer, &records, job->cli->err));
    if (!records.count) return true;
    FNC_EACH(record, records)
        FNC_TRY(log_line(job, job->folder.metrics, metrics_of(loop->trainer, record)));
    const FncStepRecord *last = &records.at[records.count - 1];
    FNC_TRY(fnc_check_progress(loop->trainer, last, job->cli->err));
    loop->sound = isfinite(last->counts.norm);
    char note[32];
    snprintf(note, sizeof note, "loss %.4g", last->measures[0]);
    show_progress(&loop->progress, last->step, note);
    /* For forks. The last stage's is the run's own checkpoint. */
    return last->step == loop->steps || !fnc_stage_has_ended(loop->trainer) ||
           save_checkpoint(job,
                           fnc_format(job->cli->arena, "after-%s.safetensors", last->stage->name));
}

/* ---- Validation ---- */

static bool validation_is_due(const Loop *loop) {
    const FncTrainer *trainer = loop->trainer;
    int64_t in_stage = trainer->step - 1;
    int64_t every = (int64_t)fnc_stage_of(&trainer->plan, &in_stage)->validate_every;
    return trainer->validation.count && every && trainer->history.validated < trainer->step &&
           ((in_stage + 1) % every == 0 || fnc_stage_has_ended(trainer));
}

typedef struct {
    double sum;
    int count;
} Score;

/* Adds each field that varies to the score. One that blows up makes the score NaN. */
static bool roll_out(FncSeries *series, Score *score, json_t *runs, FncError *err) {
    FncArena scratch = {0};
    FncFieldErrors errors = {0};
    json_t *fields = json_object();
    json_array_append_new(runs, fields);
    bool good = fnc_field_errors(&scratch, series, 0, &errors, err);
    FNC_EACH(error, errors) {
        put_number(fields, fnc_format(&scratch, "%s.%s", error->state, error->field), error->vrmse);
        if (!isnan(error->spread)) score->sum += error->vrmse, score->count++;
    }
    fnc_arena_free(&scratch);
    return good;
}

/* A signal cuts it short, and then it is still due when the run resumes. */
static bool validate(Loop *loop) {
    Job *job = loop->job;
    FncTrainer *trainer = loop->trainer;
    FncHistory *history = &trainer->history;
    json_t *runs = json_array();
    Score score = {0};
    FNC_EACH(series, trainer->validation) {
        bool stopped = stop_signal;
        if (!stopped && roll_out(series, &score, runs, job->cli->err)) continue;
        json_decref(runs);
        return stopped;
    }
    double mean = score.count ? score.sum / score.count : NAN;
    history->validated = trainer->step;
    FNC_TRY(log_line(job, job->folder.validation,
                     json_pack("{sI so so}", "step", (json_int_t)trainer->step, "score",
                               fnc_json_number(mean), "runs", runs)));
    if (!isfinite(mean) || (history->best_step && mean >= history->best_score)) return true;
    history->best_step = trainer->step;
    history->best_score = mean;
    return save_checkpoint(job, BEST_FILE);
}

/* ---- The loop ---- */

/* A run that is going wrong keeps its last good checkpoint. */
static bool save_if_due(Loop *loop) {
    const FncTrainer *trainer = loop->trainer;
    if (trainer->unread.count || !loop->sound ||
        fnc_now() - loop->saved_at < trainer->stage->save_seconds)
        return true;
    FNC_TRY(save_checkpoint(loop->job, CHECKPOINT_FILE));
    loop->saved_at = fnc_now();
    return true;
}

static bool run_steps(Loop *loop) {
    FncTrainer *trainer = loop->trainer;
    for (;;) {
        bool validating = validation_is_due(loop);
        if (validating || fnc_must_read(trainer)) FNC_TRY(read_steps(loop));
        if (validating) FNC_TRY(validate(loop));
        if (stop_signal || trainer->step == loop->steps) return read_steps(loop);
        FNC_TRY(save_if_due(loop) && fnc_train_step(trainer, loop->job->cli->err));
    }
}

static bool train_and_save(Loop *loop, double *final_loss) {
    Job *job = loop->job;
    Cli *cli = job->cli;
    FNC_TRY(start_logs(job) && run_steps(loop));
    put_number(cli->result, "training_seconds", fnc_now() - loop->progress.start);
    if (!stop_signal) {
        FNC_TRY(fnc_fixed_loss(loop->trainer, final_loss, cli->err));
        if (!isfinite(*final_loss))
            return fnc_fail(cli->err,
                            "training diverged: the loss is no longer finite; lower the rate");
    }
    FNC_TRY(save_checkpoint(job, CHECKPOINT_FILE));
    put_text(cli->result, "checkpoint", in_folder(job, CHECKPOINT_FILE));
    put_count(cli->result, "steps", loop->trainer->step);
    return true;
}

static void announce(const Loop *loop) {
    const Job *job = loop->job;
    const FncTrainer *trainer = loop->trainer;
    fprintf(stderr, "Training %s on %s in %s: %ld steps at a peak rate of %g on %d run%s.\n",
            job->stored.model.name, fnc_device_info(trainer->engine->held.device)->name,
            precision_name(&job->compiled), loop->steps, trainer->plan.stages.at[0].rate,
            trainer->data.count, trainer->data.count == 1 ? "" : "s");
    FNC_EACH(stage, trainer->plan.stages)
        if (stage->name)
            fprintf(stderr, "  %s: %.0f steps with a window of %.0f\n", stage->name, stage->steps,
                    stage->window);
    if (job->cli->args.resume) fprintf(stderr, "Resuming after step %ld.\n", trainer->step);
}

bool train(Job *job, double *final_loss) {
    FncTrainer *trainer = &job->trainer;
    int64_t steps = fnc_plan_steps(&trainer->plan);
    Loop loop = {job, trainer, steps, start_progress("step", steps), fnc_now(), false};
    loop.progress.skipped = trainer->step;
    /* A second signal must not cut the saving short: schedulers send one to each of a group. */
    struct sigaction noting = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, before[2];
    sigaction(SIGINT, &noting, &before[0]);
    sigaction(SIGTERM, &noting, &before[1]);
    announce(&loop);
    bool good = train_and_save(&loop, final_loss);
    sigaction(SIGINT, &before[0], NULL);
    sigaction(SIGTERM, &before[1], NULL);
    if (!good || !stop_signal) return good;
    if (isatty(STDERR_FILENO)) fputc('\n', stderr); /* ends the bar's line */
    json_object_set_new(job->cli->result, "stopped", json_true());
    return fnc_fail(job->cli->err,
                    "stopped by %s after step %ld of %ld, and saved; continue with fnc run "
                    "--resume %s",
                    stop_signal == SIGINT ? "Ctrl-C" : "SIGTERM", trainer->step, steps,
                    job->folder.path);
}
