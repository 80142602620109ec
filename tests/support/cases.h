/* Small graphs that between them use every op, layout and template. Each has a loss. */
#pragma once

#include "ir/ops/build.h"

typedef struct Case Case;
struct Case {
    const char *name;
    void (*build)(FncGraph *g, const Case *c);
    FncSpace rows;
    int in, out; /* widths */
    int variant;
    FncMap map;
    const FncOp *op; /* of a sample, whose number is `variant` */
};
typedef FNC_LIST(Case) Cases;

/* The ops' own samples, named OP_1, OP_2 and so on. */
Cases sample_cases(FncArena *arena);

/* Those, and the graphs of several ops in cases.c. */
Cases all_cases(FncArena *arena);

FncGraph *case_graph(FncArena *arena, const Case *c);

/* The case with at most 3 channels in, for tests that interpret it many times. */
Case narrowed(const Case *c);

/* A seeded jumble of ops on small spaces, with a loss. */
FncGraph *random_graph(FncArena *arena, uint64_t seed, int size);

/* The same on tiles, faces and grids, with many convolutions and resamples. It is far slower. */
FncGraph *random_tiled_graph(FncArena *arena, uint64_t seed, int size);

bool has_op(const FncGraph *g, const FncOp *op);
