#include "ir/model.h"

#include "ir/ops/op.h"

static bool is_input_with(const FncNode *node, const char *prefix) {
    return node->op == &fnc_op_input && fnc_after(node->attr.name, prefix);
}

FncNodes fnc_inputs_with(const FncGraph *g, const char *prefix) {
    FncNodes found = {0};
    FNC_EACH(node, g->nodes)
        if (is_input_with(*node, prefix)) FNC_PUSH(g->arena, found, *node);
    return found;
}

const FncNode *fnc_depends_on(const FncGraph *g, const FncNode *node, const char *name) {
    FncArena scratch = {0};
    FncGraph part = {.arena = &scratch, .nodes = {g->nodes.at, node->id + 1}};
    fnc_add_output(&part, "", g->nodes.at[node->id]);
    const bool *live = fnc_live_nodes(&part);
    const FncNode *found = NULL;
    FNC_EACH(input, part.nodes)
        if (!found && live[(*input)->id] && is_input_with(*input, name) &&
            (fnc_ends_with(name, ".") || fnc_same((*input)->attr.name, name)))
            found = *input;
    fnc_arena_free(&scratch);
    return found;
}

int64_t fnc_parameter_count(const FncModel *model) {
    int64_t count = 0;
    FncNodes parameters = fnc_inputs_with(model->graph, "parameter.");
    FNC_EACH(parameter, parameters) count += fnc_fixed_size((*parameter)->type);
    return count;
}
