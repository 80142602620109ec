/* A model on its own, driven by the forcing of a deck or a run. */
#pragma once

#include "runtime/eval/observer.h"

/* Sees each frame in turn, after the observer has. */
typedef struct {
    bool (*see)(void *context, const FncObserver *observer, float *state, float *forcing,
                FncError *err);
    void *context;
} FncWatcher;

/* The observer, and then the watcher if it has a function. */
bool fnc_show_frame(FncObserver *observer, FncWatcher watcher, float *state, float *forcing,
                    FncError *err);

/* Follows the first `given` frames of a bound series, or with none starts from the model's initial
 * state, and then steps to the last frame. It gives up soon after the course is broken. */
bool fnc_roll_out(FncArena *arena, FncSeries *series, int given, FncWatcher watcher,
                  FncCourse *course, FncError *err);
