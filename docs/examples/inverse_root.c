/* A plugin with one pass: a / sqrt(b) becomes a * rsqrt(b), which is one instruction on a GPU.
 * It runs before autodiff, so the gradient is rsqrt's too. Keeps: values, up to rounding. */
#include "passes/pass.h"

/* `in` are the old node's inputs in the new graph. NULL keeps the node. */
static FncNode *replace(FncGraph *g, const FncNode *old, FncNode *const *in, void *context) {
    (void)context;
    if (old->op != &fnc_op_div || in[1]->op != &fnc_op_sqrt) return NULL;
    return fnc_mul(g, in[0], FNC_APPLY(g, rsqrt, in[1]->in[0]));
}

static FncGraph *run_inverse_root(const FncGraph *g, const FncMachine *machine) {
    (void)machine;
    return fnc_rewrite(g, replace, NULL);
}

FNC_PASS(inverse_root, "move-matmul", "Turns a division by a square root into a product.");
