/* A plugin with one layer: squeeze-and-excitation. The mean of each channel, over the domain or
 * around each point, goes through a small network, whose result gates that channel. */
#include "passes/layers/layers.h"

/* The mean over the domain, by volume on corners so that fine blocks do not count for more. */
static FncValue squeeze_all(FncCall *call, FncNode *x) {
    FncGraph *g = call->g;
    FncType column = fnc_shape(x->type.rows, 1);
    FncNode *weight = x->type.rows.kind == FNC_SPACE_CORNERS
                          ? fnc_input(g, "scene.volume", column, NULL, 0)
                          : fnc_broadcast(g, fnc_number(g, 1), column);
    FncNode *sum = FNC_USE(call, sum, NULL, fnc_rows_value(fnc_mul(g, x, weight))).node;
    FncNode *all = FNC_USE(call, sum, NULL, fnc_rows_value(weight)).node;
    /* A space may have no rows. */
    return fnc_rows_value(fnc_div(g, sum, FNC_APPLY(g, max, all, fnc_number(g, 1e-12))));
}

static FncValue lower_squeeze_excite(FncCall *call) {
    FncNode *x = fnc_rows_arg(call, "x");
    int width = x->type.width, ratio = fnc_whole_arg(call, "ratio", 1, FNC_WIDEST);
    bool local = fnc_has_arg(call, "over");

    FncValue y = local ? FNC_USE(call, pool, NULL, fnc_rows_value(x),
                                 fnc_space_value(fnc_space_arg(call, "over")))
                       : squeeze_all(call, x);
    y = FNC_USE(call, linear, "down", y, fnc_number_value(FNC_MAX(width / ratio, 1)));
    y = FNC_USE(call, linear, "up", FNC_USE(call, silu, NULL, y), fnc_number_value(width));
    y = FNC_USE(call, sigmoid, NULL, y);
    if (local) y = FNC_USE(call, unpool, NULL, y, fnc_space_value(x->type.rows));
    return fnc_rows_value(fnc_mul(call->g, x, y.node));
}

FNC_LAYER(squeeze_excite, "(x, ratio=4, over=none)",
          "`x` with each channel gated by a network of the channels' means: over the domain, or "
          "over each cell of the grid `over`. The network is `ratio` times narrower than `x`.",
          .weights = "`down.weight`, `down.bias`, `up.weight`, `up.bias`");
