/* The oracle: every op in plain fp64, whatever its type says. */
#pragma once

#include "ir/ops/op.h"

/* The graph's outputs, in order, in `arena`. */
FncValues *fnc_interpret(FncArena *arena, const FncGraph *g, FncWorld *world);
