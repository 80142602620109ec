/* Sums and means: along a row, over rows, and over the training data. */
#include "passes/layers/layers.h"

static FncNode *row_weights(FncCall *call, const FncNode *x) {
    FncNode *weights = fnc_rows_arg(call, "weight");
    return fnc_on_used_rows(call->g, fnc_broadcast(call->g, weights, fnc_shape(x->type.rows, 1)),
                            0);
}

static FncValue lower_sum(FncCall *call) {
    return fnc_rows_value(
        fnc_row_sum(call->g, fnc_on_used_rows(call->g, fnc_rows_arg(call, "x"), 0)));
}

/* One number. The mean of no rows is 0. */
static FncValue lower_mean(FncCall *call) {
    FncGraph *g = call->g;
    FncNode *x = fnc_rows_arg(call, "x"), *weights = row_weights(call, x);
    FncNode *sum = fnc_row_sum(g, fnc_mul(g, fnc_channel_sum(g, x), weights));
    FncNode *count = FNC_APPLY(g, max, fnc_row_sum(g, weights), fnc_number(g, 1e-30));
    return fnc_rows_value(fnc_div(g, sum, fnc_scale(g, count, x->type.width)));
}

static FncValue lower_channel_sum(FncCall *call) {
    return fnc_rows_value(fnc_channel_sum(call->g, fnc_rows_arg(call, "x")));
}

static FncValue lower_channel_mean(FncCall *call) {
    return fnc_rows_value(fnc_channel_mean(call->g, fnc_rows_arg(call, "x")));
}

/* Each channel's mean over all rows and frames of the training runs. The trainer adds up the output
 * and divides, and the result comes back as an input. */
static FncValue lower_average(FncCall *call) {
    FncGraph *g = call->g;
    FncNode *x = fnc_rows_arg(call, "x"), *weights = row_weights(call, x);
    FncNode *parts[] = {fnc_row_sum(g, fnc_mul(g, x, weights)), fnc_row_sum(g, weights)},
            *both = fnc_concat(g, parts, 2);
    const char *name = fnc_format(g->arena, "statistic.%s", call->name);
    const FncNode *earlier = fnc_output_named(g, name);
    if (earlier && earlier != both)
        fnc_graph_fail(g, "average: '%s' already names another; give this one its own name",
                       call->name);
    if (!earlier) fnc_add_output(g, name, both);
    FncValue result = fnc_arg(call, "x")->value;
    result.kind = FNC_ROWS;
    result.node = fnc_input(g, name, fnc_shape(FNC_ONE, x->type.width), NULL, 0);
    return result;
}

FNC_LAYER(sum, "(x)", "One row: the sum over used rows.");
FNC_LAYER(mean, "(x, weight=1)",
          "One number: the mean over channels and weighted rows; 0 if there are none.");
FNC_LAYER(channel_sum, "(x)", "One channel: the sum along each row.");
FNC_LAYER(channel_mean, "(x)", "One channel: the mean along each row.");
FNC_LAYER(average, "(x, weight=1)",
          "One row: the weighted mean over all rows and steps of the training runs.");
