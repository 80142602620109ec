/* Reverse mode. If there is an output called loss, adds gradient.NAME for each parameter.NAME that
 * it depends on. Gradients are ordinary nodes, and nothing is marked as saved: fusion decides that.
 * Needs: f32 throughout. Keeps: every output. */
#include "ir/model.h"
#include "passes/pass.h"

static const char *parameter_name(const FncNode *node) {
    return node->op == &fnc_op_input ? fnc_after(node->attr.name, "parameter.") : NULL;
}

static bool *find_learned(const FncGraph *g) {
    bool *learned = FNC_NEW(g->arena, bool, g->nodes.count);
    FNC_EACH(each, g->nodes) {
        const FncNode *node = *each;
        learned[node->id] = parameter_name(node);
        for (int i = 0; i < node->arity && node->op->gradient; i++)
            learned[node->id] |= learned[node->in[i]->id];
    }
    return learned;
}

FncGraph *fnc_autodiff(const FncGraph *forward, const FncMachine *machine) {
    (void)machine;
    FncGraph *g = fnc_rewrite(forward, NULL, NULL);
    const FncNode *loss = fnc_output_named(g, "loss");
    if (!loss || g->failed) return g;
    const bool *learned = find_learned(g);
    FncNodes *terms = FNC_NEW(g->arena, FncNodes, g->nodes.count);
    g->origin = loss->origin;
    FNC_PUSH(g->arena, terms[loss->id], fnc_number(g, 1));

    for (int id = loss->id; id >= 0; id--) {
        FncNode *node = g->nodes.at[id];
        if (!terms[id].count || !learned[id] || !node->op->gradient) continue;
        g->origin = node->origin;
        FncNode *dy = terms[id].at[0];
        for (int i = 1; i < terms[id].count; i++) dy = fnc_add(g, dy, terms[id].at[i]);
        for (int i = 0; i < node->arity; i++) {
            FncNode *term = learned[node->in[i]->id] ? node->op->gradient(g, node, dy, i) : NULL;
            if (term) FNC_PUSH(g->arena, terms[node->in[i]->id], term);
        }
    }
    FncNodes parameters = fnc_inputs_with(g, "parameter.");
    FNC_EACH(each, parameters) {
        const FncNode *parameter = *each;
        FncNodes all = terms[parameter->id];
        g->origin = parameter->origin;
        if (all.count)
            fnc_add_output(g, fnc_format(g->arena, "gradient.%s", parameter_name(parameter)),
                           fnc_node(g, (FncNode){.op = &fnc_op_total,
                                                 .type = parameter->type,
                                                 .in = all.at,
                                                 .arity = all.count}));
    }
    return g;
}

static FncNode *drop_detach(FncGraph *g, const FncNode *old, FncNode *const *in, void *context) {
    (void)g, (void)context;
    return old->op == &fnc_op_detach ? in[0] : NULL;
}

/* Needs: the gradients taken. Keeps: every output, bit for bit. */
FncGraph *fnc_drop_detach(const FncGraph *g, const FncMachine *machine) {
    (void)machine;
    return fnc_rewrite(g, drop_detach, NULL);
}
