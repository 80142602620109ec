#include "runtime/fds/roles.h"

const char *const fnc_fuel_roles[FNC_FUEL_ROLES] = {"fireline", "ignitor", "pmma"};

/* A corner takes the mean over the part of its box's side that lies in the block, so that the
 * integral over corners is the surface's total. */
static void spread_to_corners(FncArena *arena, FncFuel *fuel, const FncWall *wall,
                              const FncBlock *block) {
    int normal = wall->place.side / 2;
    for (int corner = 0; corner < 8; corner++) {
        if ((corner >> normal & 1) != wall->place.side % 2) continue;
        double density = wall->surface->heat_release * wall->area_scale;
        int row = wall->place.block;
        for (int axis = 2; axis >= 0; axis--) {
            int node = wall->place.cell[axis] + (corner >> axis & 1);
            if (axis != normal && node > 0 && node < block->cells[axis]) density /= 2;
            row = row * FNC_SIDE + node;
        }
        FNC_PUSH(arena, fuel->rows, row);
        FNC_PUSH(arena, fuel->density, (float)density);
    }
}

static FncFuel *fuel_of(FncArena *arena, FncFuels *fuels, const FncSurface *surface) {
    FNC_EACH(fuel, *fuels)
        if (fuel->surface == surface) return fuel;
    FNC_PUSH(arena, *fuels, {surface, .role = surface->ignites ? FNC_PMMA : FNC_IGNITOR});
    return &fuels->at[fuels->count - 1];
}

static bool same_species(const FncFuel *a, const FncFuel *b) {
    return fnc_same(a->surface->species, b->surface->species);
}

/* The largest source is the fireline. Where sources differ in fuel, so is any with its fuel. */
static void choose_fireline(FncFuels fuels) {
    const FncFuel *largest = NULL;
    bool several_species = false;
    FNC_EACH(fuel, fuels) {
        if (fuel->role == FNC_PMMA) continue;
        several_species |= largest && !same_species(fuel, largest);
        if (!largest || fuel->area > largest->area) largest = fuel;
    }
    FNC_EACH(fuel, fuels)
        if (fuel == largest ||
            (several_species && fuel->role != FNC_PMMA && same_species(fuel, largest)))
            fuel->role = FNC_FIRELINE;
}

FncFuels fnc_find_fuels(const FncLayout *layout) {
    FncArena *arena = layout->deck->arena;
    FncFuels fuels = {0};
    FNC_EACH(wall, layout->walls) {
        if (!wall->surface->ignites && wall->surface->heat_release <= 0) continue;
        const FncBlock *block = &layout->geometry.blocks.at[wall->place.block];
        FncFuel *fuel = fuel_of(arena, &fuels, wall->surface);
        fuel->area += block->h * block->h;
        if (fuel->role != FNC_PMMA) spread_to_corners(arena, fuel, wall, block);
    }
    choose_fireline(fuels);
    return fuels;
}

FncNames fnc_role_species(FncArena *arena, FncFuels fuels, FncFuelRole role) {
    FncNames names = {0};
    FNC_EACH(fuel, fuels) {
        const char *species = fuel->surface->species;
        bool counts = fuel->role == role && fuel->surface->heat_release > 0;
        FNC_EACH(other, fuels) counts &= other->role >= role || !same_species(fuel, other);
        if (counts && fnc_find_name(names.at, names.count, species) < 0)
            FNC_PUSH(arena, names, species);
    }
    return names;
}
