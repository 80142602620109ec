/* A model file -> a graph of primitives. */
#pragma once

#include "ir/front/layer.h"
#include "ir/model.h"

/* `overrides` are "name=expression", for settings, controls and training.NAME. */
bool fnc_read_model(FncArena *arena, const char *path, FncLayers layers, FncNames overrides,
                    FncModel *model, FncError *err);

/* The layers that a model file and its includes define, as records without `lower`. A summary is
 * the comment above the definition, and its place. */
bool fnc_read_model_layers(FncArena *arena, const char *path, FncLayers *layers, FncError *err);
