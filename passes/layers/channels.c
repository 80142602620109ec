/* Putting channels together and taking them apart. */
#include "passes/layers/layers.h"

static FncValue lower_concat(FncCall *call) {
    FncNodes pieces = fnc_list_arg(call, "x");
    for (int i = 1; i < call->args.count; i++) {
        const FncArgument *arg = &call->args.at[i];
        if (arg->key) fnc_fail_arg(call, arg->key, "is not an argument of concat; remove the name");
        FNC_PUSH(call->g->arena, pieces, fnc_as_rows(call->g, arg->value, arg->at));
    }
    return fnc_rows_value(fnc_concat(call->g, pieces.at, pieces.count));
}

static FncValue lower_slice(FncCall *call) {
    FncNode *x = fnc_rows_arg(call, "x");
    int first = fnc_whole_arg(call, "first", 0, x->type.width - 1);
    return fnc_rows_value(
        fnc_slice(call->g, x, first, fnc_whole_arg(call, "count", 1, x->type.width - first)));
}

static FncValue lower_zeros(FncCall *call) {
    return fnc_rows_value(
        fnc_zeros(call->g, fnc_shape(FNC_ONE, fnc_whole_arg(call, "width", 1, FNC_WIDEST))));
}

static FncValue lower_width(FncCall *call) {
    return fnc_number_value(fnc_rows_arg(call, "x")->type.width);
}

FNC_LAYER(concat, "(x)", "The channels of its arguments, or of a list, side by side.",
          .variadic = true);
FNC_LAYER(slice, "(x, first, count=1)", "`count` channels from `first`, counted from 0.");
FNC_LAYER(zeros, "(width)", "One row of zeros.");
FNC_LAYER(width, "(x)", "The number of channels.");
