/* The part that each burning surface plays, chosen by physics and not by name. */
#pragma once

#include "runtime/fds/layout.h"

typedef enum { FNC_FIRELINE, FNC_IGNITOR, FNC_PMMA, FNC_FUEL_ROLES } FncFuelRole;
extern const char *const fnc_fuel_roles[FNC_FUEL_ROLES];

/* A burning surface that some wall has. */
typedef struct {
    const FncSurface *surface;
    FncFuelRole role;
    double area; /* m2 */
    /* For a fireline or ignitor: kW/m2 at a time factor of 1. Entries for one row add up. */
    FNC_LIST(int32_t) rows;
    FNC_LIST(float) density;
} FncFuel;

typedef FNC_LIST(FncFuel) FncFuels;

FncFuels fnc_find_fuels(const FncLayout *layout);

/* The species that count as a role's vapour. One that roles share counts for the first only. */
FncNames fnc_role_species(FncArena *arena, FncFuels fuels, FncFuelRole role);
