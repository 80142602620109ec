/* The names of FDS's output. */
#pragma once

#include "runtime/scene/geometry.h"

typedef struct {
    const char *name, *units;
    bool on_faces;
} FncQuantity;

typedef FNC_LIST(FncQuantity) FncQuantities;

/* Its position, or -1. */
int fnc_find_quantity(FncQuantities quantities, const char *name, bool on_faces);

/* The line of a deck that makes FDS write a quantity. */
const char *fnc_quantity_request(FncArena *arena, const char *name, bool on_faces,
                                 const FncGeometry *geometry);
