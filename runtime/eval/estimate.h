/* The work of one forward step, counted from a model as it is written and a scene. Nothing is
 * compiled or run. docs/benchmarking.md defines each count. */
#pragma once

#include "ir/model.h"
#include "runtime/eval/survey.h"
#include "runtime/scene/scene.h"

typedef struct {
    const FncMap *map;
    int64_t nonzeros;
    int uses;
} FncMapCount;

typedef struct {
    FncSpace space; /* a level stands for its pooled tiles too */
    int64_t rows;   /* that are used */
    int64_t tiles, halo_slots;
    int convolutions;
    int64_t nonzeros;
    double flops, bytes;
    double conv_products;    /* rows x channels in x channels out, over its convolutions */
    double row_channels;     /* rows x channels out, over its convolutions and products */
    double nonzero_channels; /* nonzeros x channels, over the maps onto it */

    /* Whether finer blocks pool well onto it. */
    int blocks_off_lattice;
    int64_t pooled_tiles, full_pooled_tiles, pooled_rows;
} FncLevelCount;

typedef struct {
    FNC_LIST(FncLevelCount) levels; /* finest first */
    FNC_LIST(FncMapCount) maps;
} FncEstimate;

/* Remembers the size of each map that it has built, for the next model. */
typedef struct {
    FncArena *arena;
    const FncGeometry *geometry;
    FncSurvey survey; /* of that geometry, as is the scene */
    FncScene *scene;
    FNC_LIST(FncMapCount) known;
} FncEstimator;

bool fnc_estimate(FncEstimator *estimator, const FncModel *model, FncDtype dtype,
                  FncEstimate *estimate, FncError *err);
