/* The interpreter's view of a scene and of named inputs. */
#pragma once

#include "ir/interpret.h"
#include "runtime/data/tensors.h"
#include "runtime/scene/scene.h"

typedef struct {
    const char *name;
    FncValues values;
} FncNamedValues;

typedef struct {
    FncWorld world;
    FncArena *arena;
    FncScene *scene;
    const FncTensorFile *inputs;
    FNC_LIST(FncNamedValues) exact; /* inputs in fp64, which come first */
    FNC_LIST(struct FncOracleMap) maps;
    bool failed;
    FncError error;
} FncOracle;

FncOracle fnc_oracle(FncArena *arena, FncScene *scene, const FncTensorFile *inputs);

/* The graph's outputs; NULL on failure. */
FncValues *fnc_ask_oracle(FncOracle *oracle, const FncGraph *g, FncError *err);
