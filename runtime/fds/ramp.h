/* FDS's functions of time. */
#pragma once

#include "ir/base/arena.h"

typedef struct {
    double time, value;
} FncRampPoint;

/* Linear between points and constant beyond them. With no points it rises from `start` as TAU_Q
 * does, so {0} is the constant 1. */
typedef struct {
    FNC_LIST(FncRampPoint) points;
    double start, tau;
} FncRamp;

double fnc_ramp_at(const FncRamp *ramp, double time);
