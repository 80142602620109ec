#include "runtime/train/trainer.h"

#include "ir/base/random.h"

enum { MOST_SKIPS = 100, FIXED_WINDOWS = 4 };

typedef struct {
    FncSeries *series;
    int first;  /* frame */
    int pushed; /* steps without gradient before the window */
} Window;

static int starts_in(const FncTrainer *trainer, const FncSeries *series) {
    return series->frames.count - (int)trainer->recipe.window;
}

/* `share` runs from 0 to 1 over all the plain windows of the data. */
static Window window_at(const FncTrainer *trainer, double share) {
    int64_t count = 0;
    FNC_EACH(series, trainer->data) count += starts_in(trainer, series);
    int64_t index = (int64_t)(share * (double)count);
    FncSeries *series = trainer->data.at;
    for (; index >= starts_in(trainer, series); series++) index -= starts_in(trainer, series);
    return (Window){series, (int)index, 0};
}

static Window draw_window(const FncTrainer *trainer) {
    const FncRecipe *recipe = &trainer->recipe;
    uint64_t key = fnc_random_bits(trainer->seed, (uint64_t)trainer->step);
    Window window = window_at(trainer, fnc_random(key, 0));
    int starts = starts_in(trainer, window.series),
        longest = FNC_MIN((int)recipe->pushforward_steps, starts - 1);
    if (trainer->step % 2 == 0 ||
        (double)trainer->step < recipe->pushforward_after * recipe->steps || !longest)
        return window;
    window.pushed = 1 + (int)(fnc_random(key, 1) * longest);
    window.first = (int)(fnc_random(key, 2) * (starts - window.pushed));
    return window;
}

static bool run_window(FncTrainer *trainer, Window window, FncError *err) {
    FncCase *c = window.series->c;
    float *const *frames = window.series->frames.at + window.first, *state = frames[0];
    for (int i = 1; i <= window.pushed; i++) FNC_TRY(fnc_case_step(c, &state, frames[i], err));
    FNC_TRY(fnc_case_window(c, window.pushed ? state : NULL, frames + window.pushed, err));
    trainer->last = c->bound[window.pushed ? FNC_PROGRAM_PUSHED : FNC_PROGRAM_WINDOW];
    return true;
}

bool fnc_train_step(FncTrainer *trainer, FncError *err) {
    Window window = draw_window(trainer);
    FNC_TRY(run_window(trainer, window, err));
    trainer->rate = fnc_rate_at(&trainer->recipe, trainer->step++) *
                    (window.pushed ? trainer->recipe.pushforward_rate : 1);
    fnc_optimizer_step(&trainer->optimizer, trainer->rate);
    return true;
}

bool fnc_check_progress(const FncTrainer *trainer, FncError *err) {
    FncAdamCounts counts = fnc_optimizer_counts(&trainer->optimizer);
    FNC_TRY(fnc_device_wait(trainer->engine->held.device, err));
    bool hopeless =
        counts.skipped >= MOST_SKIPS ||
        (counts.skipped && !counts.taken && (double)trainer->step == trainer->recipe.steps);
    return !hopeless || fnc_fail(err,
                                 "training diverged: %lld of %ld steps had gradients that were not "
                                 "finite; lower the rate, "
                                 "or check the loss for a division by 0",
                                 counts.skipped, trainer->step);
}

bool fnc_fixed_loss(FncTrainer *trainer, double *loss, FncError *err) {
    *loss = 0;
    for (int i = 0; i < FIXED_WINDOWS; i++) {
        float one = 0;
        FNC_TRY(run_window(trainer, window_at(trainer, (i + 0.5) / FIXED_WINDOWS), err));
        fnc_bound_read(trainer->last, "loss", &one);
        *loss += (double)one / FIXED_WINDOWS;
    }
    return fnc_device_wait(trainer->engine->held.device, err);
}
