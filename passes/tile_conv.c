/* Where the tile template fits, a convolution reads its tiles in place and only their rims are
 * gathered, so the padded tiles never reach memory.
 * Needs: no gradients yet. Keeps: every valid row. */
#include "passes/pass.h"

static FncNode *read_in_place(FncGraph *g, const FncNode *old, FncNode *const *in, void *context) {
    (void)context;
    if (old->op != &fnc_op_conv || old->attr.number != FNC_CONV_PADDED ||
        in[0]->op != &fnc_op_resample)
        return NULL;
    const FncNode *padded = in[0];
    bool lattice = old->type.rows.kind == FNC_SPACE_NODES;
    if (old->type.width != FNC_TILE_WIDTH || padded->type.width > FNC_TILE_WIDTH ||
        (lattice && padded->arity > 1))
        return NULL;

    FncNode *sources[FNC_MOST_SOURCES] = {0};
    for (int k = 0; k < padded->arity; k++)
        sources[k] = fnc_pad(g, padded->in[k], 0, FNC_TILE_WIDTH);
    /* Rows past a lattice's end stand for its zero padding, which is cheaper than a spare tile. */
    if (lattice)
        sources[0] = fnc_mul(g, sources[0],
                             fnc_input(g, "scene.valid", fnc_shape(old->type.rows, 1), NULL, 0));
    FncMap rim = *padded->attr.map;
    rim.to.form = FNC_FORM_RIM;
    return fnc_conv(g, FNC_CONV_TILES, sources[0], in[1], fnc_resample(g, rim, sources));
}

FncGraph *fnc_tile_conv(const FncGraph *g, const FncMachine *machine) {
    return fnc_rewrite(g, fnc_has_wgmma(machine) ? read_in_place : NULL, NULL);
}
