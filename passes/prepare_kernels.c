/* Spells out what kernels need: packed weights, totals of the parts that sums are left in, and on a
 * GPU a kernel of their own for a map's long rows. Needs: types chosen. Keeps: values. */
#include "kernels/args.h"
#include "passes/pass.h"

static FncNode *packed(FncGraph *g, const FncMachine *machine, const FncNode *conv,
                       FncNode *weights) {
    bool backward = conv->op != &fnc_op_conv;
    FncConvKernel kernel = fnc_conv_kernel(machine, conv);
    FncNode like = {.op = &fnc_op_pack,
                    .type = weights->type,
                    FNC_IN(weights),
                    .attr = {.count = 1, .values = &(double){fnc_taps(conv->attr.number)}}};
    like.type.dtype = kernel == FNC_CONV_ON_CPU ? FNC_F32 : conv->type.dtype;
    if (kernel == FNC_CONV_ON_CPU)
        like.attr.number = FNC_PACK_FOR_CPU + backward;
    else if (kernel == FNC_CONV_ON_TILES)
        like.attr.number = FNC_PACK_FOR_TILES + backward;
    else if (kernel == FNC_CONV_ON_GRID)
        like.attr.number = FNC_PACK_FOR_GRID + backward;
    else if (like.type.dtype == FNC_F32)
        return weights;
    return fnc_node(g, like);
}

static FncNode *in_library(FncGraph *g, FncNode resample, FncNode **in) {
    FncDtype dtype = resample.type.dtype;
    for (int i = 0; i < resample.arity; i++) in[i] = fnc_cast(g, in[i], FNC_F32);
    resample.op = &fnc_op_spmm;
    resample.type.dtype = FNC_F32;
    return fnc_cast(g, fnc_node(g, resample), dtype);
}

static FncNode *prepare(FncGraph *g, const FncNode *old, FncNode *const *old_in, void *context) {
    const FncMachine *machine = context;
    FncNode like = *old, **in = FNC_NEW(g->arena, FncNode *, old->arity + 1);
    like.in = in;
    for (int i = 0; i < old->arity; i++)
        in[i] = old->op == &fnc_op_total && old_in[i]->op == &fnc_op_total && old_in[i]->arity == 1
                    ? old_in[i]->in[0]
                    : old_in[i];

    if (old->op == &fnc_op_conv || old->op == &fnc_op_conv_dx)
        in[1] = packed(g, machine, old, in[1]);
    if (old->op == &fnc_op_conv_drim) in[1] = in[2]->in[1];
    /* cuDNN writes the weights' gradient in the type of its operands. */
    if (old->op == &fnc_op_conv_dw && fnc_conv_kernel(machine, old) == FNC_CONV_IN_LIBRARY)
        like.type.dtype = in[0]->type.dtype;
    if (old->op == &fnc_op_resample && machine->library_maps && machine->target.backend == FNC_CUDA)
        return in_library(g, like, in);
    if (old->op == &fnc_op_resample && fnc_splits_long_rows(machine->target, old->attr.map)) {
        FncType type = {{.kind = FNC_SPACE_SPILL}, old->type.width, in[0]->type.dtype};
        in[like.arity++] = fnc_node(g, (FncNode){.op = &fnc_op_long_rows,
                                                 .type = type,
                                                 .in = in,
                                                 .arity = old->arity,
                                                 .attr = old->attr});
    }
    FncNode *node = fnc_node(g, like);
    if (fnc_is_conv(old) && fnc_conv_kernel(machine, old) == FNC_CONV_ON_GRID)
        return fnc_node(g, (FncNode){.op = &fnc_op_add_parts, .type = old->type, FNC_IN(node)});
    return old->op->sums_rows
               ? fnc_node(g, (FncNode){.op = &fnc_op_total, .type = old->type, FNC_IN(node)})
               : node;
}

FncGraph *fnc_prepare_kernels(const FncGraph *g, const FncMachine *machine) {
    FncMachine copy = *machine;
    return fnc_rewrite(g, prepare, &copy);
}
