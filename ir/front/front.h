/* A model file -> a graph of primitives. */
#pragma once

#include "ir/front/layer.h"
#include "ir/model.h"

/* `overrides` are "name=expression", for settings, controls and training.NAME. */
bool fnc_read_model(FncArena *arena, const char *path, FncLayers layers, FncNames overrides,
                    FncModel *model, FncError *err);
