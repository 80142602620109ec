/* How far a model's states are from a run's, field by field, in transformed units. */
#pragma once

#include "runtime/train/dataset.h"

typedef struct {
    const char *state, *field;
    double one_step;    /* RMS error of one step from the data's own state */
    double persistence; /* the same for a step that changes nothing */
    double vrmse;  /* RMS error of a free rollout from the first frame, over the field's spread */
    double spread; /* of the data; NaN for a field that does not vary */
} FncFieldError;

typedef FNC_LIST(FncFieldError) FncFieldErrors;

/* A figure with nothing to go on, such as the VRMSE of a field that never varies, is NaN. The
 * one-step and persistence errors are taken on at most `most_steps` evenly spaced steps. */
bool fnc_field_errors(FncArena *arena, FncSeries *series, int most_steps, FncFieldErrors *errors,
                      FncError *err);
