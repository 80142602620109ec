/* LayerNorm over channels, with a learned scale and shift. */
#include "passes/layers/layers.h"

static FncValue lower_norm(FncCall *call) {
    FncGraph *g = call->g;
    FncNode *x = fnc_rows_arg(call, "x");
    double epsilon = fnc_number_arg(call, "epsilon");
    if (!(epsilon > 0)) fnc_fail_arg(call, "epsilon", "is not positive; leave it out to get 1e-5");
    if (epsilon >= 1)
        fnc_fail_arg(call, "epsilon", "is 1 or more; norm takes no width, so remove it");
    FncNode *centred = fnc_sub(g, x, fnc_channel_mean(g, x));
    FncNode *variance = fnc_channel_mean(g, fnc_mul(g, centred, centred));
    FncNode *inverse = FNC_APPLY(g, rsqrt, fnc_add(g, variance, fnc_number(g, epsilon)));
    FncNode *scale = fnc_parameter(call, "scale", 1, x->type.width, 1, 0);
    FncNode *shift = fnc_parameter(call, "shift", 1, x->type.width, 0, 0);
    return fnc_rows_value(fnc_add(g, fnc_mul(g, fnc_mul(g, centred, inverse), scale), shift));
}

FNC_LAYER(norm, "(x, epsilon=1e-5)", "LayerNorm over channels.", .weights = "`scale`, `shift`");
