/* What a geometry's blocks add up to. */
#pragma once

#include "runtime/scene/geometry.h"

typedef struct {
    double h;
    int64_t corners;
} FncCellSize;

typedef struct {
    int64_t corners;
    FNC_LIST(FncCellSize) sizes; /* finest first */
    int full_blocks;             /* of 16^3 cells */
    double low[3], extent[3];    /* of the bounding box, in metres */
    double fill;                 /* the blocks' share of that box */
} FncSurvey;

FncSurvey fnc_survey(FncArena *arena, const FncGeometry *geometry);

/* How many blocks finer than h have a side that is off the bounding box's lattice of spacing h. */
int fnc_blocks_off_lattice(const FncGeometry *geometry, const FncSurvey *survey, double h);
