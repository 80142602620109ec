/* RMSNorm: LayerNorm without the centring and the shift. */
#include "passes/layers/layers.h"

static FncValue lower_rms_norm(FncCall *call) {
    FncGraph *g = call->g;
    FncNode *x = fnc_rows_arg(call, "x");
    double epsilon = fnc_number_arg(call, "epsilon");
    if (!(epsilon > 0 && epsilon < 1))
        fnc_fail_arg(call, "epsilon", "is not between 0 and 1; leave it out to get 1e-5");
    FncNode *square = fnc_channel_mean(g, fnc_mul(g, x, x));
    FncNode *inverse = FNC_APPLY(g, rsqrt, fnc_add(g, square, fnc_number(g, epsilon)));
    FncNode *scale = fnc_parameter(call, "scale", 1, x->type.width, 1, 0);
    return fnc_rows_value(fnc_mul(g, fnc_mul(g, x, inverse), scale));
}

FNC_LAYER(rms_norm, "(x, epsilon=1e-5)", "RMSNorm over channels.", .weights = "`scale`");
