/* The part that each burning surface plays: as the mapping says, and else by physics. */
#pragma once

#include "runtime/fds/layout.h"
#include "runtime/fds/mapping.h"

/* A surface with a role, which some wall has. */
typedef struct {
    const FncSurface *surface;
    FncSurfaceRole role;
    bool named;  /* by the mapping */
    double area; /* m2 */
    /* For a fireline or ignitor: kW/m2 at a time factor of 1. Entries for one row add up. */
    FNC_LIST(int32_t) rows;
    FNC_LIST(float) density;
} FncFuel;

typedef FNC_LIST(FncFuel) FncFuels;

bool fnc_find_fuels(const FncDeckLayout *layout, const FncMapping *mapping, FncFuels *fuels,
                    FncError *err);

/* The species that count as a role's vapour. One that roles share counts for the first only. */
FncNames fnc_role_species(FncArena *arena, FncFuels fuels, const FncMapping *mapping,
                          FncSurfaceRole role);
