#include "passes/layers/layers.h"

#define LIST_LAYER(name) &fnc_layer_##name,
static const FncLayer *const layers[] = {FNC_LAYERS(LIST_LAYER)};

FncLayers fnc_built_in_layers(void) { return (FncLayers){layers, FNC_COUNT(layers)}; }
