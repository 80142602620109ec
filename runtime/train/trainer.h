/* The training loop. Which window a step takes depends only on the seed and the step's number. */
#pragma once

#include "runtime/train/dataset.h"
#include "runtime/train/optimizer.h"

typedef struct {
    FncEngine *engine;
    FncDataset data;
    FncRecipe recipe;
    uint64_t seed;
    FncOptimizer optimizer;
    int64_t step;   /* how many have been run */
    FncBound *last; /* the last step's window, which holds its loss and reports */
    double rate;    /* the last step's */
} FncTrainer;

/* One window and one update. Does not wait. */
bool fnc_train_step(FncTrainer *trainer, FncError *err);

/* Fails once so many steps had gradients that were not finite that the run counts as diverged.
 * Waits. */
bool fnc_check_progress(const FncTrainer *trainer, FncError *err);

/* The mean loss of a few windows spread over the data, the same ones every time. */
bool fnc_fixed_loss(FncTrainer *trainer, double *loss, FncError *err);
