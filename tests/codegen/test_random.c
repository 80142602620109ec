/* Random graphs, compiled with each optimisation on and off, against the interpreter. For a longer
 * search, give the number of graphs: codegen_random 200, and '*cuda' or '*cpu' for one back end. It
 * may then meet an exact 0 that fp32 misses by rounding, which shows as an infinite error. */
#include "tests/support/cases.h"
#include "tests/support/harness.h"

#include <stdlib.h>

static int graph_count = 6;

static int count_faults(const TestScene *scene, FncDevice *device, int seed) {
    FncArena arena = {0};
    FncError err;
    FncBuildCounts counts;
    const FncGraph *g = random_graph(&arena, (uint64_t)seed + 1, 16);
    FncNames names = fnc_pass_names(&arena, false);
    FncProgram **programs = FNC_NEW(&arena, FncProgram *, names.count + 1);
    for (int i = 0; i <= names.count; i++) {
        FncOptions options = {.machine.target = fnc_device_info(device)->target,
                              .disabled = {names.at + i, i < names.count}};
        programs[i] = FNC_NEW(&arena, FncProgram, 1);
        if (!fnc_generate(g, SCENE_INPUTS, &options, programs[i], &err)) fail_msg("%s", err.text);
    }
    if (!fnc_build_programs(&arena, programs, names.count + 1, NULL, 0, &counts, &err))
        fail_msg("graph %d: %s", seed, err.text);

    Expected expected = interpret_with_gradients(&arena, scene, g);
    int faults = 0;
    for (int i = 0; i <= names.count; i++) {
        double worst = 0;
        const char *fault = run_against(&arena, scene, device, programs[i], &expected, &worst);
        if (fault)
            fprintf(stderr, "graph %d without %s:%s\n", seed,
                    i < names.count ? names.at[i] : "nothing", fault);
        faults += fault != NULL;
    }
    fnc_arena_free(&arena);
    return faults;
}

static void check_graphs(const Bench *bench, FncBackend backend) {
    FncDevice *device = open_device_or_skip(backend, 0);
    int faults = 0;
    for (int seed = 0; seed < graph_count; seed++) {
        faults += count_faults(&bench->scene, device, seed);
        if (seed % 10 == 9) fprintf(stderr, "%d graphs, %d faults\n", seed + 1, faults);
    }
    finish_device(device);
    assert_int_equal(faults, 0);
}

static void random_graphs_on_the_cpu(void **state) { check_graphs(*state, FNC_CPU); }
static void random_graphs_on_cuda(void **state) { check_graphs(*state, FNC_CUDA); }

int main(int argc, char **argv) {
    if (argc > 1) graph_count = (int)strtol(argv[1], NULL, 10);
    if (argc > 2) cmocka_set_test_filter(argv[2]);
    const struct CMUnitTest tests[] = {BENCH_TEST(random_graphs_on_the_cpu),
                                       BENCH_TEST(random_graphs_on_cuda)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
