/* One learned row, for layers written in a model file. */
#include "passes/layers/layers.h"

static FncValue lower_parameter(FncCall *call) {
    int width = fnc_whole_arg(call, "width", 1, FNC_WIDEST);
    return fnc_rows_value(fnc_parameter(call, "value", 1, width, fnc_number_arg(call, "start"),
                                        fnc_number_arg(call, "spread")));
}

FNC_LAYER(parameter, "(width, start=0, spread=0)",
          "One learned row, which starts uniform within `spread` of `start`.",
          .weights = "`value`");
