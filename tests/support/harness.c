#include "tests/support/harness.h"

#include "ir/base/random.h"
#include "ir/front/front.h"
#include "ir/print.h"
#include "passes/layers/layers.h"
#include "runtime/exec/bound.h"
#include "runtime/exec/holding.h"

#include <math.h>

/* Every float and bf16 made of these is a NaN, which shows a read of what was never written. */
enum { POISON = 0xff, GUARD_BYTES = 1024 };

#define FP32_TOLERANCE 1e-4
#define BF16_TOLERANCE 3e-2

TestScene open_scene_of(const char *deck) {
    FncError err;
    TestScene made = {fnc_run_open(deck, (FncRunOptions){}, &err), NULL};
    if (made.run) made.scene = fnc_scene_new(fnc_run_geometry(made.run), &err);
    if (!made.scene) fail_msg("%s", err.text);
    return made;
}

TestScene open_test_scene(void) { return open_scene_of(FNC_SOURCE_DIR "/models/check.fds"); }

void close_test_scene(TestScene *scene) {
    fnc_scene_free(scene->scene);
    fnc_run_close(scene->run);
}

FncOracle random_oracle(FncArena *arena, const TestScene *scene, const FncGraph *g) {
    FncTensorFile *inputs = FNC_NEW(arena, FncTensorFile, 1);
    FncOracle oracle = fnc_oracle(arena, scene->scene, inputs);
    FNC_EACH(each, g->nodes) {
        const FncNode *node = *each;
        if (node->op != &fnc_op_input || node->attr.count != 2) continue;
        int64_t rows = oracle.world.extent(&oracle.world, node->type.rows).rows;
        float *values = FNC_NEW(arena, float, rows * node->type.width);
        uint64_t key = fnc_random_bits(0, (uint64_t)inputs->tensors.count);
        for (int64_t i = 0; i < rows * node->type.width; i++)
            values[i] = (float)(node->attr.values[0] +
                                node->attr.values[1] * (2 * fnc_random(key, (uint64_t)i) - 1));
        FNC_PUSH(arena, inputs->tensors,
                 (FncTensor){node->attr.name, rows, node->type.width, values});
    }
    return oracle;
}

Expected interpret_with_gradients(FncArena *arena, const TestScene *scene, const FncGraph *g) {
    FncError err;
    Expected made = {.graph = fnc_autodiff(g, NULL), .oracle = random_oracle(arena, scene, g)};
    made.values = fnc_ask_oracle(&made.oracle, made.graph, &err);
    if (!made.values) fail_msg("%s", err.text);
    return made;
}

static size_t bytes_of(const FncValues *values) {
    return (size_t)values->rows * (size_t)values->width * sizeof(float);
}

static double relative_error(const float *found, const FncValues *wanted) {
    double miss = 0, size = 0;
    for (int64_t i = 0; i < wanted->rows * wanted->width; i++) {
        miss += (found[i] - wanted->at[i]) * (found[i] - wanted->at[i]);
        size += wanted->at[i] * wanted->at[i];
    }
    return miss == 0 ? 0 : sqrt(miss / size);
}

/* Each `*scale` rounds at other places. */
static FncNode *rounded(FncGraph *g, const FncNode *old, FncNode *const *in, void *scale) {
    double by = *(const double *)scale;
    FncNode *x = fnc_rebuild(g, old, in);
    if (old->op == &fnc_op_constant || old->type.rows.form || old->type.width > FNC_WIDEST)
        return x;
    return fnc_scale(g, FNC_APPLY(g, round_bf16, fnc_scale(g, x, by)), 1 / by);
}

int mark_fragile_outputs(FncArena *arena, Expected *expected) {
    double scales[] = {1, 1.27, 1.61};
    int count = 0;
    bool *fragile = FNC_NEW(arena, bool, expected->graph->outputs.count);
    for (int k = 0; k < FNC_COUNT(scales); k++) {
        FncError err;
        const FncGraph *g = fnc_rewrite(expected->graph, rounded, &scales[k]);
        const FncValues *moved = fnc_ask_oracle(&expected->oracle, g, &err);
        if (!moved) fail_msg("%s", err.text);
        for (int i = 0; moved && i < g->outputs.count; i++) {
            int64_t size = moved[i].rows * moved[i].width;
            float *found = FNC_NEW(arena, float, size);
            for (int64_t at = 0; at < size; at++) found[at] = (float)moved[i].at[at];
            if (fragile[i] || relative_error(found, &expected->values[i]) <= BF16_TOLERANCE / 3)
                continue;
            fragile[i] = true;
            count++;
        }
    }
    expected->fragile = fragile;
    return count;
}

/* Says where the error lies, which tells a wrong edge from a wrong layout. */
static void describe_miss(FILE *out, const float *found, const FncValues *wanted, double limit) {
    int64_t count = wanted->rows * wanted->width, wrong = 0, first = 0;
    double largest = 0;
    for (int64_t i = 0; i < count; i++) largest = fmax(largest, fabs(wanted->at[i]));
    for (int64_t i = count - 1; i >= 0; i--)
        if (!(fabs(found[i] - wanted->at[i]) <= limit * largest)) wrong++, first = i;
    fprintf(out, " (%ld of %ld wrong; row %ld channel %ld is %g, not %g);", wrong, count,
            first / wanted->width, first % wanted->width, found[first], wanted->at[first]);
}

static void compare_output(FILE *out, FncHolding *held, const char *name, const void *memory,
                           const FncValues *wanted, double limit, double *worst) {
    size_t bytes = bytes_of(wanted);
    float *found = fnc_alloc(&held->arena, bytes + GUARD_BYTES, 1);
    fnc_device_download(held->device, found, memory, bytes + GUARD_BYTES);
    for (size_t i = bytes; i < bytes + GUARD_BYTES; i++)
        if (((const uint8_t *)found)[i] != POISON) {
            fprintf(out, " %s: written past its end;", name);
            break;
        }
    /* A sum with random signs has no relative accuracy. Its terms are outputs too. */
    if (fnc_same(name, "loss")) return;
    double error = relative_error(found, wanted);
    *worst = fmax(*worst, error);
    if (error <= limit) return;
    fprintf(out, " %s: error %.3g", name, error);
    describe_miss(out, found, wanted, limit);
}

static void **set_places(FncHolding *held, FncBound *bound, const FncProgram *program,
                         const Expected *expected) {
    const FncGraph *g = expected->graph;
    FNC_EACH(node, g->nodes) {
        const char *name = (*node)->attr.name;
        const FncTensor *input = name ? fnc_tensor_named(expected->oracle.inputs, name) : NULL;
        if (input)
            fnc_bound_set(bound, name, (*node)->type,
                          fnc_hold_copy(held, input->values,
                                        (size_t)(input->rows * input->width) * sizeof(float)));
    }
    void **outputs = FNC_NEW(&held->arena, void *, g->outputs.count);
    for (int i = 0; i < g->outputs.count; i++) {
        size_t bytes = bytes_of(&expected->values[i]) + GUARD_BYTES;
        outputs[i] = fnc_hold(held, bytes);
        fnc_device_fill(held->device, outputs[i], POISON, bytes);
        if (!fnc_output_named(program->schedule.graph, g->outputs.at[i].name))
            fnc_device_fill(held->device, outputs[i], 0, bytes - GUARD_BYTES); /* it dropped out */
        fnc_bound_set(bound, g->outputs.at[i].name, g->outputs.at[i].node->type, outputs[i]);
    }
    return outputs;
}

const char *run_against(FncArena *arena, const TestScene *scene, FncDevice *device,
                        const FncProgram *program, const Expected *expected, double *worst) {
    FncError err;
    FncText text;
    FILE *out = fnc_text_open(&text);
    FncHolding held = {.device = device};
    FncSlab slab = {};
    FncStage *stage = fnc_stage_new(device, fnc_run_geometry(scene->run), &err);
    FncBound *bound = stage ? fnc_bind(program, stage, &slab, &err) : NULL;
    void **outputs = bound ? set_places(&held, bound, program, expected) : NULL;
    if (slab.bytes) fnc_device_fill(device, slab.memory, POISON, slab.bytes);
    /* The second run meets whatever the first left behind, such as counters. */
    bool ran = bound && fnc_bound_run(bound, 0, &err) && fnc_bound_run(bound, 0, &err) &&
               fnc_device_wait(device, &err);
    if (!ran) fprintf(out, " %s", err.text);
    *worst = 0;
    bool bf16 = program->machine.bf16;
    for (int i = 0; ran && i < expected->graph->outputs.count; i++)
        if (!bf16 || !expected->fragile || !expected->fragile[i])
            compare_output(out, &held, expected->graph->outputs.at[i].name, outputs[i],
                           &expected->values[i], bf16 ? BF16_TOLERANCE : FP32_TOLERANCE, worst);
    fnc_bound_free(bound);
    fnc_stage_free(stage);
    if (slab.memory) fnc_device_free(device, slab.memory);
    fnc_release(&held);
    const char *faults = fnc_text_close(&text, arena);
    return *faults ? faults : NULL;
}

void assert_same_values(const char *what, const FncGraph *g, Expected *expected) {
    FncError err;
    const FncValues *found = fnc_ask_oracle(&expected->oracle, g, &err);
    if (!found) fail_msg("%s: %s", what, err.text);
    for (int k = 0; found && k < expected->graph->outputs.count; k++) {
        const char *name = expected->graph->outputs.at[k].name;
        const FncValues *wanted = &expected->values[k];
        int at = 0;
        while (at < g->outputs.count && !fnc_same(g->outputs.at[at].name, name)) at++;
        /* A parameter that drops out has no gradient, which stands for zeros. */
        bool present = at < g->outputs.count;
        assert_true(present || fnc_after(name, "gradient."));
        if (present) assert_int_equal(bytes_of(&found[at]), bytes_of(wanted));
        for (int64_t i = 0; i < wanted->rows * wanted->width; i++) {
            double value = present ? found[at].at[i] : 0;
            if (!(fabs(value - wanted->at[i]) <= 1e-9 * (1 + fabs(value))))
                fail_msg("%s: %s[%ld] is %.12g, not %.12g", what, name, i, value, wanted->at[i]);
        }
    }
}

int open_bench(void **state) {
    FncArena arena = {};
    Bench *bench = FNC_NEW(&arena, Bench, 1);
    *bench = (Bench){arena, open_test_scene()};
    *state = bench;
    return 0;
}

int close_bench(void **state) {
    Bench bench = *(Bench *)*state;
    close_test_scene(&bench.scene);
    fnc_arena_free(&bench.arena);
    return 0;
}

FncModel read_bundled_model(FncArena *arena, const char *name) {
    FncModel model = {};
    FncError err;
    if (!fnc_read_model(arena, fnc_format(arena, FNC_SOURCE_DIR "/models/%s.yaml", name),
                        fnc_built_in_layers(), (FncNames){}, &model, &err))
        fail_msg("%s", err.text);
    return model;
}

const char *graph_text(FncArena *arena, const FncGraph *g) {
    FncText text;
    fnc_print_graph(fnc_text_open(&text), g);
    return fnc_text_close(&text, arena);
}

FncGraph *parse_or_fail(FncArena *arena, const char *text) {
    FncError err;
    FncGraph *g = fnc_parse_graph(arena, text, "text", &err);
    if (!g) fail_msg("%s", err.text);
    return g ? g : fnc_graph_new(arena);
}
