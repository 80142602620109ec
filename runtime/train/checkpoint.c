#include "runtime/train/checkpoint.h"

#include "runtime/data/json.h"

#include <math.h>
#include <stdlib.h>

enum { VERSION = 1 };

/* ---- Writing ---- */

/* Takes over `value`. Its numbers have all their digits. */
static const char *json_note(FncArena *arena, json_t *value) {
    FncText text;
    json_dumpf(value, fnc_text_open(&text), JSON_COMPACT | JSON_REAL_PRECISION(17));
    json_decref(value);
    return fnc_text_close(&text, arena);
}

static json_t *fingerprint_of(const FncSeries *series) {
    return json_sprintf("%016lx", series->fingerprint);
}

static json_t *fingerprints(FncDataset data) {
    json_t *list = json_array();
    FNC_EACH(series, data) json_array_append_new(list, fingerprint_of(series));
    return list;
}

static json_t *state_of(const FncTrainer *trainer) {
    FncAdamCounts counts = fnc_optimizer_counts(&trainer->optimizer);
    const FncHistory *history = &trainer->history;
    json_t *ramps = json_object();
    FNC_EACH(ramp, trainer->plan.ramps) {
        FncRampState state = ramp->state;
        json_object_set_new(ramps, ramp->control,
                            json_pack("{sI sI sI sf so}", "done", (json_int_t)state.done, "seen",
                                      (json_int_t)state.seen, "count", (json_int_t)state.count,
                                      "sum", state.sum, "before", fnc_json_number(state.before)));
    }
    return json_pack("{sI si sI sf sI sI sf so so so}", "seed", (json_int_t)trainer->sampler.seed,
                     "ranks", trainer->sampler.ranks, "skipped", counts.skipped, "first_loss",
                     history->first_loss, "validated", (json_int_t)history->validated, "best_step",
                     (json_int_t)history->best_step, "best_score", history->best_score, "ramps",
                     ramps, "data", fingerprints(trainer->data), "validation",
                     fingerprints(trainer->validation));
}

static json_t *conditions_of(FncArena *arena, const FncTrainer *trainer) {
    FncConditions all = {};
    FNC_EACH(each, trainer->inherited) fnc_widen_conditions(arena, &all, *each);
    /* A run of no steps teaches given weights nothing. */
    if (trainer->step || !all.count)
        FNC_EACH(series, trainer->data) fnc_add_conditions(arena, &all, series->run);
    return fnc_conditions_json(all);
}

typedef struct {
    const char *prefix;
    const FncLayout *layout;
    float *memory;
} Group;

enum { GROUPS = 4 };
static Group group_of(const FncTrainer *trainer, int index) {
    const FncEngine *engine = trainer->engine;
    const Group groups[GROUPS] = {
        {"parameter", &engine->parameter_layout, engine->parameters},
        {"statistic", &engine->statistic_layout, engine->statistics},
        {"adam.first", &engine->parameter_layout, trainer->optimizer.args.first},
        {"adam.second", &engine->parameter_layout, trainer->optimizer.args.second}};
    return groups[index];
}

bool fnc_write_checkpoint(const char *path, const FncTrainer *trainer, const FncStoredModel *model,
                          FncError *err) {
    FncArena arena = {};
    FncTensorFile file = {};
    FncDevice *device = trainer->engine->held.device;
    for (int i = 0; i < GROUPS; i++) {
        Group group = group_of(trainer, i);
        fnc_save_parts(device, &arena, group.prefix, group.layout, group.memory, &file);
    }
    const FncNote notes[] = {{"fnc.checkpoint", fnc_format(&arena, "%d", VERSION)},
                             {"fnc.model", fnc_model_text(&arena, model)},
                             {"fnc.step", fnc_format(&arena, "%ld", trainer->step)},
                             {"fnc.recipe", json_note(&arena, fnc_plan_json(&trainer->plan))},
                             {"fnc.conditions", json_note(&arena, conditions_of(&arena, trainer))},
                             {"fnc.state", json_note(&arena, state_of(trainer))}};
    for (int i = 0; i < FNC_COUNT(notes); i++) FNC_PUSH(&arena, file.notes, notes[i]);
    bool good = fnc_device_wait(device, err) && fnc_tensors_write(path, &file, err);
    fnc_arena_free(&arena);
    return good;
}

/* ---- Reading ---- */

bool fnc_read_weights(FncArena *arena, const char *path, FncTensorFile *file, FncError *err) {
    /* The version comes first, since a later one may have other types or another checksum. */
    bool good = fnc_tensors_read(arena, path, file, err);
    const char *version = fnc_note_named(file, "fnc.checkpoint");
    if (!version || strtol(version, NULL, 10) == VERSION) return good;
    return fnc_fail(
        err, "%s: is a checkpoint of version %.20s, and this fnc reads version %d; upgrade fnc",
        path, version, VERSION);
}

bool fnc_read_checkpoint(FncArena *arena, const char *path, FncStoredModel *model, FncError *err) {
    FncTensorFile file;
    FNC_TRY(fnc_read_weights(arena, path, &file, err));
    const char *text = fnc_note_named(&file, "fnc.model");
    if (!text)
        return fnc_fail(err, "%s: holds tensors but no model, so it is not a checkpoint", path);
    FNC_TRY(fnc_parse_model(arena, text, path, model, err));
    model->checkpoint = file;
    return true;
}

static bool load_weight_parts(FncDevice *device, FncEngine *engine, const FncTensorFile *file,
                              bool has_statistics, FncError *err) {
    return fnc_load_parts(device, "parameter", &engine->parameter_layout, engine->parameters, file,
                          true, err) &&
           fnc_load_parts(device, "statistic", &engine->statistic_layout, engine->statistics, file,
                          has_statistics, err);
}

bool fnc_load_weights(FncEngine *engine, FncTensorFile file, const char *path, bool *has_statistics,
                      FncError *err) {
    FncArena arena = {};
    FncDevice *device = engine->held.device;
    file.tensors.at =
        fnc_copy(&arena, file.tensors.at, (size_t)file.tensors.count, sizeof(FncTensor));
    *has_statistics = false;
    FNC_EACH(tensor, file.tensors) {
        if (fnc_after(tensor->name, "statistic."))
            *has_statistics = true;
        else if (!fnc_after(tensor->name, "parameter.")) /* as in PyTorch's state_dict */
            tensor->name = fnc_format(&arena, "parameter.%s", tensor->name);
    }
    /* Checked first, so that a wrong file changes nothing. */
    bool good = (load_weight_parts(NULL, engine, &file, *has_statistics, err) &&
                 load_weight_parts(device, engine, &file, *has_statistics, err)) ||
                fnc_fail(err, "%s: %s", path, err->text);
    engine->version++;
    fnc_arena_free(&arena);
    return good;
}

/* NULL if it is missing or is not JSON. */
static json_t *parse_note(const FncTensorFile *file, const char *key) {
    const char *text = fnc_note_named(file, key);
    return text ? json_loads(text, 0, NULL) : NULL;
}

FncConditions fnc_trained_conditions(FncArena *arena, const FncTensorFile *file) {
    json_t *note = parse_note(file, "fnc.conditions");
    FncConditions conditions = fnc_conditions_from_json(arena, note);
    json_decref(note);
    return conditions;
}

static bool unpack_ramp(const json_t *state, const char *control, FncRampState *ramp) {
    json_int_t done = 0, seen = 0, count = 0;
    json_t *before = NULL;
    double sum = 0;
    FNC_TRY(!json_unpack(json_object_get(json_object_get(state, "ramps"), control),
                         "{sI sI sI sF so}", "done", &done, "seen", &seen, "count", &count, "sum",
                         &sum, "before", &before));
    *ramp = (FncRampState){done, seen, count, sum,
                           json_is_number(before) ? json_number_value(before) : NAN};
    return true;
}

void fnc_inherit_ramps(FncPlan *plan, const FncTensorFile *file) {
    json_t *state = parse_note(file, "fnc.state");
    FNC_EACH(ramp, plan->ramps) {
        FncRampState old;
        if (unpack_ramp(state, ramp->control, &old) && old.done >= 0) ramp->state.done = old.done;
    }
    json_decref(state);
}

/* ---- Resuming ---- */

static bool fail_no_state(const char *path, FncError *err) {
    return fnc_fail(err, "%s: lacks the state of its training; start from its weights with --init",
                    path);
}

bool fnc_checkpoint_plan(const FncTensorFile *file, const char *path, const FncModel *model,
                         FncPlan *plan, FncError *err) {
    json_t *entries = parse_note(file, "fnc.recipe");
    bool good = json_is_object(entries) ? fnc_plan_from_json(model, entries, path, plan, err)
                                        : fail_no_state(path, err);
    json_decref(entries);
    return good;
}

static bool check_same_runs(FncDataset data, const json_t *stored, const char *use, FncError *err) {
    if ((size_t)data.count != json_array_size(stored))
        return fnc_fail(err, "the run had %zu %s runs and now has %d; resume it with the same data",
                        json_array_size(stored), use, data.count);
    for (int i = 0; i < data.count; i++) {
        json_t *now = fingerprint_of(&data.at[i]);
        bool same = json_equal(now, json_array_get(stored, (size_t)i));
        json_decref(now);
        if (!same)
            return fnc_fail(err,
                            "%s: is not what %s run %d was; resume with the same data in the same "
                            "order, or start a new run with --init",
                            data.at[i].path, use, i + 1);
    }
    return true;
}

static bool restore_state(FncTrainer *trainer, json_t *state, int64_t step, const char *path,
                          FncError *err) {
    FncHistory *history = &trainer->history;
    json_int_t seed = 0, skipped = 0, validated = 0, best_step = 0;
    json_t *data = NULL, *validation = NULL;
    int ranks = 0;
    if (json_unpack(state, "{sI si sI sF sI sI sF so so}", "seed", &seed, "ranks", &ranks,
                    "skipped", &skipped, "first_loss", &history->first_loss, "validated",
                    &validated, "best_step", &best_step, "best_score", &history->best_score, "data",
                    &data, "validation", &validation) ||
        skipped < 0 || skipped > step || step > fnc_plan_steps(&trainer->plan))
        return fail_no_state(path, err);
    FNC_EACH(ramp, trainer->plan.ramps)
        if (!unpack_ramp(state, ramp->control, &ramp->state)) return fail_no_state(path, err);
    if (ranks != trainer->sampler.ranks)
        return fnc_fail(err,
                        "%s: was trained on %d ranks, and cannot continue on %d; give --gpus %d or "
                        "launch as many, or start a new run with --init",
                        path, ranks, trainer->sampler.ranks, ranks);
    FNC_TRY(check_same_runs(trainer->data, data, "training", err) &&
            check_same_runs(trainer->validation, validation, "validation", err));
    trainer->sampler.seed = (uint64_t)seed;
    trainer->step = step;
    history->validated = validated;
    history->best_step = best_step;
    FncAdamCounts counts = {.taken = step - skipped, .skipped = skipped};
    fnc_device_upload(trainer->engine->held.device, trainer->optimizer.args.counts, &counts,
                      sizeof counts);
    return true;
}

bool fnc_restore_training(FncTrainer *trainer, const FncTensorFile *file, const char *path,
                          FncError *err) {
    FncDevice *device = trainer->engine->held.device;
    const char *step = fnc_note_named(file, "fnc.step");
    json_t *state = parse_note(file, "fnc.state");
    bool good = restore_state(trainer, state, step ? strtol(step, NULL, 10) : -1, path, err);
    json_decref(state);
    FNC_TRY(good);
    trainer->inherited = fnc_trained_conditions(&trainer->engine->held.arena, file);
    for (int i = 0; i < GROUPS; i++) {
        Group group = group_of(trainer, i);
        if (!fnc_load_parts(device, group.prefix, group.layout, group.memory, file, true, err))
            return fnc_fail(err, "%s: %s", path, err->text);
    }
    trainer->engine->version++;
    return fnc_device_wait(device, err);
}
