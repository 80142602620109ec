/* The walls that a model sees: those of obstructions, and the strip of ground around them. */
#pragma once

#include "runtime/fds/building.h"

/* Fills the geometry's faces and tags, and each wall's `face`. */
void fnc_choose_faces(FncDeckLayout *layout, FncFuels fuels, FncBuilding building,
                      bool ground_strip);
