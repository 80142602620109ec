/* The layer types that a model file can call. Each is a name in this list and a file here, except
 * that those which know a state's fields are in ir/front/fields.c. */
#pragma once

#include "ir/front/layer.h"

/* clang-format off */
#define FNC_LAYERS(X)                                                                              \
    X(linear) X(conv) X(norm) X(rms_norm) X(parameter)                                             \
    X(gelu) X(silu) X(sigmoid) X(relu) X(huber) X(log2) X(detach) X(straight_through)              \
    X(pool) X(unpool) X(repeat) X(join) X(integrate) X(divergence)                                 \
    X(sum) X(mean) X(channel_sum) X(channel_mean) X(average)                                       \
    X(concat) X(slice) X(zeros) X(width) X(transform) X(physical) X(replace)                       \
    X(cells) X(nodes) X(level) X(pooled) X(space) X(scene) X(data)
/* clang-format on */

#define FNC_DECLARE_LAYER(name) extern const FncLayer fnc_layer_##name;
FNC_LAYERS(FNC_DECLARE_LAYER)

FncLayers fnc_built_in_layers(void);

static inline FncNode *fnc_channel_mean(FncGraph *g, FncNode *x) {
    return fnc_scale(g, fnc_channel_sum(g, x), 1.0 / x->type.width);
}
