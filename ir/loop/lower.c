#include "ir/ops/op.h"

typedef struct {
    FncArena *arena;
    FncRowProgram program;
    FNC_LIST(const FncNode *) computed; /* by step; NULL for a store */
} Lowering;

static int add_slot(Lowering *l, FncSlot slot) {
    FNC_PUSH(l->arena, l->program.slots, slot);
    return l->program.slots.count - 1;
}

static int value_slot(Lowering *l, const FncNode *node) {
    return add_slot(l, (FncSlot){FNC_SLOT_VALUE, node});
}

static FncStep step_for(const Lowering *l, const FncNode *node, FncStepKind kind) {
    return (FncStep){.kind = kind,
                     .width = node->type.width,
                     .dtype = node->type.dtype,
                     .uniform =
                         !fnc_same_space(node->type.rows, l->program.rows) && !node->op->sums_rows};
}

static int add_step(Lowering *l, const FncNode *node, FncStep step) {
    FNC_PUSH(l->arena, l->program.steps, step);
    FNC_PUSH(l->arena, l->computed, node);
    return l->computed.count - 1;
}

/* The step that holds a node's row, after loading it if none does. */
static int operand(Lowering *l, const FncNode *node) {
    for (int i = 0; i < l->computed.count; i++)
        if (l->computed.at[i] == node) return i;
    FncStep load = step_for(l, node, FNC_STEP_LOAD);
    load.slot = value_slot(l, node);
    return add_step(l, node, load);
}

static void lower_member(Lowering *l, const FncNode *node) {
    FncStep step = step_for(l, node, node->op->step);
    step.formula = node->op->formula;
    step.values = node->attr.values;
    step.number = node->attr.number;
    int *operands = FNC_NEW(l->arena, int, node->arity);
    step.operands = operands;
    for (int i = 0; i < node->arity; i++)
        if (!fnc_reads_whole(node, i)) operands[step.operand_count++] = operand(l, node->in[i]);

    step.slot = l->program.slots.count;
    if (step.kind == FNC_STEP_PARTS) add_slot(l, (FncSlot){FNC_SLOT_PARTS, node->in[0]});
    if (step.kind == FNC_STEP_GATHER) {
        add_slot(l, (FncSlot){FNC_SLOT_STARTS, node});
        add_slot(l, (FncSlot){FNC_SLOT_ENTRIES, node});
        step.number = node->arity;
    }
    for (int i = 0; i < node->arity; i++)
        if (fnc_reads_whole(node, i)) value_slot(l, node->in[i]);
    if (node->op->sums_rows) value_slot(l, node);
    if (step.kind == FNC_STEP_GATHER || step.kind == FNC_STEP_MATMUL || step.kind == FNC_STEP_OUTER)
        step.dtype = node->in[0]->type.dtype;
    add_step(l, node, step);
}

static void store_if_written(Lowering *l, const FncNode *node, FncNodes writes) {
    FNC_EACH(written, writes) {
        if (*written != node || node->op->sums_rows) continue;
        FncStep store = step_for(l, node, FNC_STEP_STORE);
        int source = operand(l, node);
        store.operands = fnc_copy(l->arena, &source, 1, sizeof source);
        store.operand_count = 1;
        store.slot = value_slot(l, node);
        add_step(l, NULL, store);
    }
}

FncRowProgram fnc_lower_rows(FncArena *arena, FncSpace rows, const FncNode *given, FncNodes members,
                             FncNodes writes) {
    Lowering l = {.arena = arena, .program.rows = rows};
    if (given) {
        add_step(&l, given, step_for(&l, given, FNC_STEP_GIVEN));
        store_if_written(&l, given, writes);
    }
    FNC_EACH(member, members) {
        lower_member(&l, *member);
        store_if_written(&l, *member, writes);
    }
    return l.program;
}
