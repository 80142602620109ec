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
};

extern const Case cases[];
extern const int case_count;

FncGraph *case_graph(FncArena *arena, const Case *c);

/* The case with at most 3 channels in, for tests that interpret it many times. */
Case narrowed(const Case *c);

/* A seeded jumble of ops on small spaces, with a loss. */
FncGraph *random_graph(FncArena *arena, uint64_t seed, int size);

bool has_op(const FncGraph *g, const FncOp *op);
