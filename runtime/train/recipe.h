/* The numbers of a model's `training:` section. docs/training.md explains them. */
#pragma once

#include "ir/model.h"

typedef struct {
    double steps, window;
    double rate, warmup, final_rate, beta1, beta2, epsilon, decay, clip;
    double pushforward_after, pushforward_steps, pushforward_rate;
    double fp32;
} FncRecipe;

/* Checks each entry, and fills in those that the model leaves out. */
bool fnc_read_recipe(const FncModel *model, FncRecipe *recipe, FncError *err);

/* The learning rate of a step, counted from 0. */
double fnc_rate_at(const FncRecipe *recipe, int64_t step);
