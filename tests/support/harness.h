/* Graphs with random inputs, run compiled and in the interpreter. */
#pragma once

#include "codegen/program.h"
#include "runtime/data/run.h"
#include "runtime/device/device.h"
#include "runtime/eval/oracle.h"

/* The scene of models/check.fds: four cell sizes, from 0.25 m, and part-full tiles. */
typedef struct {
    FncRun *run;
    FncScene *scene;
} TestScene;

TestScene open_test_scene(void);
void close_test_scene(TestScene *scene);

/* Each input is uniform about its first value, within its second. Use `world.exact` to change it.
 */
FncOracle random_oracle(FncArena *arena, const TestScene *scene, const FncGraph *g);

/* A graph with its gradients, and what the interpreter makes of it. */
typedef struct {
    const FncGraph *graph;
    FncOracle oracle;
    const FncValues *values; /* one for each output */
} Expected;

Expected interpret_with_gradients(FncArena *arena, const TestScene *scene, const FncGraph *g);

/* Binds and runs a built program. Returns one line that names each output which is beyond the
 * tolerance of the program's precision, or else the error; NULL if all is well. */
const char *run_against(FncArena *arena, const TestScene *scene, FncDevice *device,
                        const FncProgram *program, const Expected *expected, double *worst);
