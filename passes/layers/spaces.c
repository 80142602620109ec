/* Index spaces, and the values that a scene or its data gives on them. */
#include "passes/layers/layers.h"

static FncValue spaced(FncCall *call, FncSpaceKind kind) {
    double size = fnc_number_arg(call, "size");
    if (!(size > 0)) fnc_fail_arg(call, "size", "is not positive; give a cell size in metres");
    return fnc_space_value((FncSpace){.kind = kind, .size = size});
}

static FncValue lower_cells(FncCall *call) { return spaced(call, FNC_SPACE_CELLS); }
static FncValue lower_nodes(FncCall *call) { return spaced(call, FNC_SPACE_NODES); }
static FncValue lower_level(FncCall *call) { return spaced(call, FNC_SPACE_LEVEL); }

/* Where a level's pooled rows are made. Nodes have a place for them in every row. */
static FncValue lower_pooled(FncCall *call) {
    FncSpace space = fnc_space_arg(call, "of");
    if (space.kind == FNC_SPACE_LEVEL)
        space.kind = FNC_SPACE_POOLED;
    else if (space.kind != FNC_SPACE_NODES)
        fnc_fail_arg(call, "of", "has no pooled rows; give level(size) or nodes(size)");
    return fnc_space_value(space);
}

static FncValue lower_space(FncCall *call) {
    return fnc_space_value(fnc_rows_arg(call, "x")->type.rows);
}

static FncValue named_input(FncCall *call, const char *source) {
    const char *what = fnc_text_arg(call, "what"),
               *name = fnc_format(call->g->arena, "%s.%s", source, what);
    if (!*what) fnc_fail_arg(call, "what", "is empty; give a name in quotes");
    return fnc_rows_value(
        fnc_input(call->g, name, fnc_shape(fnc_space_arg(call, "on"), 1), NULL, 0));
}

static FncValue lower_scene(FncCall *call) { return named_input(call, "scene"); }
static FncValue lower_data(FncCall *call) { return named_input(call, "data"); }

FNC_LAYER(cells, "(size)", "A space: the centres of a dense grid of `size` metres.");
FNC_LAYER(nodes, "(size)", "A space: one lattice of `size` metres, stored as tiles.");
FNC_LAYER(level, "(size)",
          "A space: the blocks with cells of `size` metres, then tiles over the finer ones.");
FNC_LAYER(pooled, "(of)",
          "A space: the part of a level, or of nodes, that finer blocks are pooled onto.");
FNC_LAYER(space, "(x)", "The space of `x`'s rows.");
FNC_LAYER(scene, "(what, on)", "One channel that the geometry gives, such as `'height'`.");
FNC_LAYER(data, "(what, on=one)", "One quantity of the data, for `forcing` and `replay`.");
