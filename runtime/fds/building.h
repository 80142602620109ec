/* The main building, whose exposure to the fire is what a prediction reports. */
#pragma once

#include "runtime/fds/roles.h"

typedef struct {
    bool *holds; /* for each of the deck's obstructions */
    int count;
    FncBox box; /* around them */
} FncBuilding;

/* The obstructions that the mapping names by ID or surface. Else, of the groups that touch each
 * other, the largest with a pmma surface, or the largest of all. */
FncBuilding fnc_find_building(const FncDeckLayout *layout, const FncMapping *mapping,
                              FncFuels fuels);
