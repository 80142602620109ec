/* An engine at work on one scene. A frame is device memory that holds every state and forcing, as
 * the case's layout says; the model's own state is a frame too, whose forcings are unused. */
#pragma once

#include "runtime/exec/engine.h"

typedef struct {
    FncHolding held;
    FncEngine *engine;
    FncStage *stage, *own_stage; /* the second is NULL if the stage is borrowed */
    FncLayout frame;
    FncBound *bound[FNC_PROGRAM_COUNT];
    int window;      /* the steps of the windows among those */
    float *spare[2]; /* two frames for a rollout to take turns with */
} FncCase;

/* The geometry must outlive the case. */
FncCase *fnc_case_new(FncEngine *engine, const FncGeometry *geometry, FncError *err);
/* On a stage of the engine's device, which must outlive the case. */
FncCase *fnc_case_on(FncEngine *engine, FncStage *stage, FncError *err);
void fnc_case_free(FncCase *c);

/* Zeros, owned by the case. */
float *fnc_case_new_frame(FncCase *c);

/* One of the two spare frames, and not `busy`. NULL on failure. */
float *fnc_case_spare(FncCase *c, const float *busy, FncError *err);

/* Bound when first wanted, with the engine's weights set. NULL on failure. */
FncBound *fnc_case_program(FncCase *c, FncProgramKind kind, FncError *err);

/* Runs a program on those of start, frames[0 .. count) and next that are not NULL. */
bool fnc_case_run(FncCase *c, FncProgramKind kind, float *start, float *const *frames, int count,
                  float *next, FncError *err);

/* One step from `*state`, with the forcing of `target`. The result is in a spare frame. */
bool fnc_case_step(FncCase *c, float **state, float *target, FncError *err);

/* The engine's measures and gradients for the window over `frames`, from `start` if that is not
 * NULL. */
bool fnc_case_window(FncCase *c, float *start, float *const *frames, FncError *err);
