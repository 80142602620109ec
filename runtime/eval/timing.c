#include "runtime/eval/timing.h"

#include "ir/base/file.h"
#include "runtime/eval/trial.h"
#include "runtime/train/optimizer.h"

#include <stdlib.h>

typedef struct {
    FncCase *c;
    FncOptimizer optimizer;
    float **frames;
} Work;

static bool window(Work *work, FncError *err) {
    FNC_TRY(fnc_case_window(work->c, NULL, work->frames, err));
    fnc_optimizer_step(&work->optimizer, 1e-5);
    return true;
}

static bool step(Work *work, FncError *err) {
    float *state = work->frames[0];
    return fnc_case_step(work->c, &state, work->frames[1], err);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool measure(FncArena *arena, Work *work, bool (*once)(Work *, FncError *), int repeats,
                    FncTimes *times, FncError *err) {
    enum { WARM_UP = 2 };
    FncDevice *device = work->c->held.device;
    double *all = FNC_NEW(arena, double, repeats);
    for (int i = -WARM_UP; i < repeats; i++) {
        fnc_device_start_clock(device);
        FNC_TRY(once(work, err));
        all[FNC_MAX(i, 0)] = fnc_device_elapsed_ms(device);
    }
    qsort(all, (size_t)repeats, sizeof *all, ascending);
    *times = (FncTimes){(all[repeats / 2] + all[(repeats - 1) / 2]) / 2, all[0], all[repeats - 1]};
    return fnc_device_wait(device, err);
}

bool fnc_time_case(FncCase *c, const FncRecipe *recipe, int repeats, FncTiming *timing,
                   FncError *err) {
    FncArena arena = {0};
    Work work = {.c = c, .frames = FNC_NEW(&arena, float *, c->engine->compiled->window + 1)};
    double start = fnc_now();
    bool good = fnc_case_program(c, FNC_PROGRAM_WINDOW, err);
    timing->bind_seconds = fnc_now() - start;
    FncTensorFile trial = good ? fnc_random_trial(&arena, c, false, 0) : (FncTensorFile){0};
    float *unused = NULL;
    good = good && fnc_set_up_trial(c, &trial, &unused, work.frames, err) &&
           fnc_optimizer_start(&work.optimizer, c->engine, recipe, err) &&
           measure(&arena, &work, window, repeats, &timing->window, err);
    timing->peak_bytes = fnc_device_info(c->held.device)->peak;
    /* A skipped update would be quicker than a real one. */
    if (good && fnc_optimizer_counts(&work.optimizer).skipped)
        good =
            fnc_fail(err, "the gradient is not finite on random data, so a window cannot be timed");
    good = good && measure(&arena, &work, step, repeats, &timing->step, err);
    fnc_arena_free(&arena);
    return good;
}
