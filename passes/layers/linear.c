/* A 1x1 with bias. Given a list it acts on their concatenation, with a matrix for each, so that the
 * concatenation is never made and each product can move to where it is cheapest. */
#include "passes/layers/layers.h"

#include <math.h>

static FncValue lower_linear(FncCall *call) {
    FncGraph *g = call->g;
    FncNodes inputs = fnc_list_arg(call, "x");
    int width = fnc_whole_arg(call, "width", 1, FNC_WIDEST), fan_in = 0;
    if (!inputs.count) fnc_fail_arg(call, "x", "is empty; give a value or a list of values");
    FNC_EACH(x, inputs) fan_in += (*x)->type.width;
    double bound = fnc_number_arg(call, "init") / sqrt(FNC_MAX(fan_in, 1));

    FncNode *y = fnc_parameter(call, "bias", 1, width, 0, bound);
    for (int i = 0; i < inputs.count; i++) {
        const char *name = inputs.count > 1 ? fnc_format(g->arena, "weight.%d", i) : "weight";
        FncNode *weights = fnc_parameter(call, name, width, inputs.at[i]->type.width, 0, bound);
        y = fnc_add(g, y, fnc_matmul(g, inputs.at[i], weights, false));
    }
    return fnc_rows_value(y);
}

FNC_LAYER(linear, "(x, width, init=1)",
          "A 1×1 with bias; a list `x` acts as its concatenation. It starts uniform within `init` "
          "/ √fan-in of 0, as in PyTorch.",
          .weights = "`bias`, and `weight` or `weight.0`, `weight.1`, …");
