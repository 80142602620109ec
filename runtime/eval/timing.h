/* Times a training window and a rollout step, on random data. */
#pragma once

#include "runtime/exec/case.h"
#include "runtime/train/recipe.h"

typedef struct {
    double median, least, most; /* ms */
} FncTimes;

typedef struct {
    FncTimes window; /* forward, backward, clip and update */
    FncTimes step;
    size_t
        peak_bytes; /* of the device's memory: weights, optimizer, frames, the scene and a window */
    double bind_seconds; /* to build the scene's maps and plan a window */
} FncTiming;

bool fnc_time_case(FncCase *c, const FncRecipe *recipe, int repeats, FncTiming *timing,
                   FncError *err);
