/* A block's solids and faces as FDS would hold them: boxes, and a patch on each side that shows. */
#pragma once

#include "runtime/fds/corner_rule.h"
#include "runtime/fds/range.h"
#include "runtime/scene/geometry.h"

typedef struct {
    FncRange nodes;
    int side;           /* where the solid lies */
    int box;            /* from 1; 0 for the ground */
    FncCornerRule rule; /* which of its cells have a face */
    int32_t *faces;     /* for each of its cells; -1 for none */
} FncSheet;

typedef struct {
    FncRanges boxes; /* of nodes; one is flat where faces have no solid behind them */
    FNC_LIST(FncSheet) sheets;
} FncObstacles;

FncObstacles fnc_block_obstacles(FncArena *arena, const FncGeometry *geometry, int block);
