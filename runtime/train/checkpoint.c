#include "runtime/train/checkpoint.h"

#include <stdlib.h>

enum { VERSION = 1 };

bool fnc_write_checkpoint(const char *path, const FncTrainer *trainer, const FncStoredModel *model,
                          FncError *err) {
    FncArena arena = {0};
    FncTensorFile file = {0};
    const FncEngine *engine = trainer->engine;
    FncDevice *device = engine->held.device;
    FncAdamCounts counts = fnc_optimizer_counts(&trainer->optimizer);
    fnc_save_parts(device, &arena, "parameter", &engine->parameter_layout, engine->parameters,
                   &file);
    fnc_save_parts(device, &arena, "statistic", &engine->statistic_layout, engine->statistics,
                   &file);
    fnc_save_parts(device, &arena, "adam.first", &engine->parameter_layout,
                   trainer->optimizer.args.first, &file);
    fnc_save_parts(device, &arena, "adam.second", &engine->parameter_layout,
                   trainer->optimizer.args.second, &file);
    const FncNote notes[] = {{"fnc.checkpoint", fnc_format(&arena, "%d", VERSION)},
                             {"fnc.model", fnc_model_text(&arena, model)},
                             {"fnc.seed", fnc_format(&arena, "%lu", trainer->seed)},
                             {"fnc.step", fnc_format(&arena, "%ld", trainer->step)},
                             {"fnc.steps", fnc_format(&arena, "%.0f", trainer->recipe.steps)},
                             {"fnc.skipped", fnc_format(&arena, "%lld", counts.skipped)}};
    for (int i = 0; i < FNC_COUNT(notes); i++) FNC_PUSH(&arena, file.notes, notes[i]);
    bool good = fnc_device_wait(device, err) && fnc_tensors_write(path, &file, err);
    fnc_arena_free(&arena);
    return good;
}

static bool read_tensors(FncArena *arena, const char *path, FncTensorFile *file, FncError *err) {
    FNC_TRY(fnc_tensors_read(arena, path, file, err));
    const char *version = fnc_note_named(file, "fnc.checkpoint");
    return !version || strtol(version, NULL, 10) == VERSION ||
           fnc_fail(
               err,
               "%s: is a checkpoint of version %.20s, and this fnc reads version %d; upgrade fnc",
               path, version, VERSION);
}

bool fnc_read_checkpoint(FncArena *arena, const char *path, FncTensorFile *file,
                         FncStoredModel *model, FncError *err) {
    FNC_TRY(read_tensors(arena, path, file, err));
    const char *text = fnc_note_named(file, "fnc.model");
    if (!text)
        return fnc_fail(err, "%s: holds tensors but no model, so it is not a checkpoint", path);
    return fnc_parse_model(arena, text, path, model, err);
}

bool fnc_load_weights(FncEngine *engine, const char *path, bool *has_statistics, FncError *err) {
    FncArena arena = {0};
    FncTensorFile file = {0};
    FncDevice *device = engine->held.device;
    bool good = read_tensors(&arena, path, &file, err);
    *has_statistics = false;
    FNC_EACH(tensor, file.tensors) *has_statistics |= good && fnc_after(tensor->name, "statistic.");
    if (good && !(fnc_load_parts(device, "parameter", &engine->parameter_layout, engine->parameters,
                                 &file, true, err) &&
                  fnc_load_parts(device, "statistic", &engine->statistic_layout, engine->statistics,
                                 &file, *has_statistics, err)))
        good = fnc_fail(err, "%s: %s", path, err->text);
    engine->version++;
    fnc_arena_free(&arena);
    return good;
}
