/* Graphs with random inputs, run compiled and in the interpreter. */
#pragma once

#include "codegen/program.h"
#include "ir/model.h"
#include "runtime/data/run.h"
#include "runtime/eval/oracle.h"
#include "tests/support/devices.h"

typedef struct {
    FncRun *run;
    FncScene *scene;
} TestScene;

TestScene open_scene_of(const char *deck);
/* The scene of models/check.fds: four cell sizes, from 0.25 m, and part-full tiles. */
TestScene open_test_scene(void);
void close_test_scene(TestScene *scene);

/* Each input is uniform about its first value, within its second.
 */
FncOracle random_oracle(FncArena *arena, const TestScene *scene, const FncGraph *g);

/* A graph with its gradients, and what the interpreter makes of it. */
typedef struct {
    const FncGraph *graph;
    FncOracle oracle;
    const FncValues *values; /* one for each output */
    const bool *fragile;     /* NULL, or by output: see mark_fragile_outputs */
} Expected;

Expected interpret_with_gradients(FncArena *arena, const TestScene *scene, const FncGraph *g);

/* In a random graph some values cancel, so that no bf16 program can get them right. This rounds
 * every value in the interpreter, marks the outputs that then move by a third of bf16's tolerance,
 * and returns their number. Only fp32 programs are judged on those. */
int mark_fragile_outputs(FncArena *arena, Expected *expected);

/* Binds and runs a built program. Returns one line that names each output which is beyond the
 * tolerance of the program's precision, or else the error; NULL if all is well. */
const char *run_against(FncArena *arena, const TestScene *scene, FncDevice *device,
                        const FncProgram *program, const Expected *expected, double *worst);

/* Fails unless the interpreter finds the expected outputs in `g` too, to fp64's rounding. */
void assert_same_values(const char *what, const FncGraph *g, Expected *expected);

/* Fixtures that put a Bench in the test's state. */
typedef struct {
    FncArena arena;
    TestScene scene;
} Bench;
int open_bench(void **state);
int close_bench(void **state);
#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, open_bench, close_bench)

/* One of models/, by name. */
FncModel read_bundled_model(FncArena *arena, const char *name);

const char *graph_text(FncArena *arena, const FncGraph *g);
FncGraph *parse_or_fail(FncArena *arena, const char *text);

/* The inputs that a window's program treats as fixed. */
#define SCENE_INPUTS ((FncNames){(const char *[]){"scene."}, 1})
#define HOPPER_BF16 ((FncMachine){.target = {FNC_CUDA, 90}, .bf16 = true})
