#include "runtime/train/ramp.h"

#include <math.h>

static bool is_waiting(const FncControlRamp *ramp) { return ramp->state.done < 0; }

void fnc_ramp_reset(FncControlRamp *ramp) {
    ramp->state = (FncRampState){.done = ramp->watched ? -1 : 0, .before = NAN};
}

void fnc_ramp_advance(FncControlRamp *ramp, int windows) {
    *(is_waiting(ramp) ? &ramp->state.seen : &ramp->state.done) += windows;
}

double fnc_ramp_share(const FncControlRamp *ramp) {
    return is_waiting(ramp) ? 0 : fmin((double)ramp->state.done / ramp->windows, 1);
}

void fnc_ramp_observe(FncControlRamp *ramp, double value) {
    if (!is_waiting(ramp) || !isfinite(value)) return;
    ramp->state.sum += value;
    ramp->state.count++;
}

bool fnc_ramp_period_over(const FncControlRamp *ramp) {
    return is_waiting(ramp) && (double)ramp->state.seen >= ramp->period;
}

void fnc_ramp_judge(FncControlRamp *ramp) {
    FncRampState old = ramp->state;
    if (!fnc_ramp_period_over(ramp) || !old.count) return;
    double mean = old.sum / (double)old.count;
    bool plateau = old.before - mean < ramp->least_gain * fabs(old.before);
    ramp->state = (FncRampState){.done = plateau ? 0 : -1, .before = mean};
}

void fnc_ramp_forget(FncControlRamp *ramp) {
    if (is_waiting(ramp)) fnc_ramp_reset(ramp);
}
