/* FDS writes each corner of a boundary patch as the mean of the exposed faces around it.
 *
 * The corners always determine the faces: the first exposed face is alone at its first corner, and
 * so on. Working through them in that order would pile up the corners' rounding, so the inverse is
 * a least-squares fit. */
#pragma once

#include "ir/base/arena.h"

/* Faces are [down][across], and corners [down + 1][across + 1]. */
typedef struct {
    int across, down;
    const bool *exposed;
    double *factor; /* the banded Cholesky factor of the normal equations */
} FncCornerRule;

/* Prepares the inverse. False if the patch is too large for that. */
bool fnc_corner_rule_factor(FncArena *arena, FncCornerRule *rule);

/* The rule itself, for one corner; 0 if no exposed face touches it. */
double fnc_corner_mean(const FncCornerRule *rule, const double *faces, int x, int y);

/* Recovers the faces; covered ones get 0. Returns the largest difference between the corners and
 * those rebuilt from the faces, relative to the largest corner. */
double fnc_corner_rule_invert(const FncCornerRule *rule, const float *corners, double *faces);
