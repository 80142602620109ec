/* Times a training window and a rollout step, on random weights and data. */
#pragma once

#include "runtime/exec/case.h"
#include "runtime/train/optimizer.h"

typedef struct {
    double median, least, most; /* ms */
} FncTimes;

typedef struct {
    FncTimes window; /* forward, backward, clip and update */
    FncTimes step;
    FncTimes update;     /* the window's clip and update alone */
    size_t peak_bytes;   /* of the device's memory, up to the end of a window */
    double bind_seconds; /* to build the scene's maps and plan a window */
} FncTiming;

/* Gives an engine random weights and an optimizer, for any number of cases. */
bool fnc_start_timing(FncEngine *engine, FncOptimizer *optimizer, FncError *err);

bool fnc_time_case(FncCase *c, FncOptimizer *optimizer, int repeats, FncTiming *timing,
                   FncError *err);
