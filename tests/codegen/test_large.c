/* A whole program on 4,000 blocks of 128 channels, which is over 2^31 elements. Every channel holds
 * the same numbers, so the interpreter can give the answer from one. */
#include "tests/support/harness.h"
#include "tests/support/scratch.h"
#include "tests/support/sketch.h"

enum { WIDTH = 128, TAPS = 27 };

static TestScene open_blocks(Scratch *s, int along, int up) {
    const char *deck =
        fnc_format(&s->arena,
                   "&MULT ID='ALL', DX=4, DY=4, DZ=4, I_UPPER=%d, J_UPPER=%d, K_UPPER=%d /\n"
                   "&MESH IJK=16,16,16, XB=0,4,0,4,0,4, MULT_ID='ALL' /\n",
                   along - 1, along - 1, up - 1);
    return open_scene_of(write_text(s, "blocks.fds", deck));
}

static FncNode *moved(FncGraph *g, FncRule rule, FncSpace to, FncNode *x) {
    return fnc_resample(g, (FncMap){.rule = rule, .to = to, .count = 1}, &x);
}

/* Inputs with random values come first, so that they get the same ones at any width. */
static FncGraph *graph_of(FncArena *arena, int width) {
    FncGraph *g = fnc_graph_new(arena);
    FncSpace corners = CORNERS, cells = CELLS(4);
    FncNode *data = random_data(g, corners, 1, 0, 1), *weight = random_data(g, corners, 1, 0, 1);
    FncNode *x = fnc_mul(g, data, random_parameter(g, "scale", 1, width, 1, 0));
    FncNode *taps = random_parameter(g, "taps", width, TAPS * width, 0.125 / width, 0);
    FncNode *padded = moved(g, FNC_RULE_SURROUND, fnc_in_form(corners, FNC_FORM_PADDED), x);
    FncNode *y = fnc_conv(g, FNC_CONV_PADDED, padded, taps, NULL);
    y = fnc_add(g, y, moved(g, FNC_RULE_UNPOOL, corners, moved(g, FNC_RULE_POOL, cells, y)));
    y = fnc_scale(g, fnc_channel_sum(g, y), 1.0 / width);
    fnc_add_output(g, "loss", fnc_row_sum(g, fnc_mul(g, y, fnc_add(g, weight, data))));
    fnc_add_output(g, "y", y);
    return g;
}

/* A gradient of one channel, shared out among WIDTH. */
static FncValues widened(FncArena *arena, const FncValues *narrow, FncType wide) {
    FncValues all = {.rows = (int64_t)wide.rows.size, .width = wide.width};
    all.at = FNC_NEW(arena, double, all.rows *all.width);
    for (int64_t i = 0; i < all.rows * all.width; i++)
        all.at[i] = narrow->at[i % all.width / WIDTH] / WIDTH;
    return all;
}

static void check_blocks(Scratch *s, FncDevice *device, int along, int up) {
    FncArena arena = {};
    FncError err;
    TestScene scene = open_blocks(s, along, up);
    FncGraph *g = graph_of(&arena, WIDTH);
    const FncValues *narrow = interpret_with_gradients(&arena, &scene, graph_of(&arena, 1)).values;
    Expected expected = {.graph = fnc_autodiff(g, NULL),
                         .oracle = random_oracle(&arena, &scene, g)};
    FncValues *values = FNC_NEW(&arena, FncValues, expected.graph->outputs.count);
    for (int i = 0; i < expected.graph->outputs.count; i++)
        values[i] = i < g->outputs.count
                        ? narrow[i]
                        : widened(&arena, &narrow[i], expected.graph->outputs.at[i].node->type);
    expected.values = values;

    FncTarget target = fnc_device_info(device)->target;
    FncOptions options = {.machine = {.target = target, .bf16 = target.backend == FNC_CUDA}};
    FncProgram program;
    if (!fnc_generate(g, SCENE_INPUTS, &options, &program, &err) ||
        !fnc_build_programs(&arena, &(FncProgram *){&program}, 1, NULL, 0, &(FncBuildCounts){},
                            &err))
        fail_msg("%s", err.text);
    double worst;
    const char *fault = run_against(&arena, &scene, device, &program, &expected, &worst);
    if (fault) fail_msg("%s", fault);
    finish_device(device);
    close_test_scene(&scene);
    fnc_arena_free(&arena);
}

static void two_blocks_on_a_cpu(void **state) {
    check_blocks(*state, open_device_or_skip(FNC_CPU, 0), 1, 2);
}

static void four_thousand_blocks_on_a_gpu(void **state) {
    FncDevice *device = open_device_or_skip(FNC_CUDA, 0);
    if (fnc_device_room(device) < (size_t)60 << 30) {
        finish_device(device);
        skip();
    }
    check_blocks(*state, device, 20, 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {SCRATCH_TEST(two_blocks_on_a_cpu),
                                       SCRATCH_TEST(four_thousand_blocks_on_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
