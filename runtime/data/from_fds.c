/* Fills a run from a deck and, where there is one, from FDS's output. */
#include "runtime/data/contents.h"
#include "runtime/fds/faces.h"

static void add_wind(FncRun *run) {
    double *u = FNC_NEW(&run->arena, double, run->frames);
    double *v = FNC_NEW(&run->arena, double, run->frames);
    for (int frame = 0; frame < run->frames; frame++) {
        double velocity[2];
        fnc_wind_at(&run->deck->wind, run->times[frame], velocity);
        u[frame] = velocity[0];
        v[frame] = velocity[1];
    }
    FNC_PUSH(&run->arena, run->series, {"WIND U", "m/s", u});
    FNC_PUSH(&run->arena, run->series, {"WIND V", "m/s", v});
}

/* A role that no surface plays gets a source with no rows, so that its name reads as zeros. */
static void add_sources(FncRun *run, FncFuels fuels, FncFuelRole role) {
    FncArena *arena = &run->arena;
    const char *name = fnc_format(arena, "%s SOURCE", fnc_fuel_roles[role]);
    int before = run->sources.count;
    FNC_EACH(fuel, fuels) {
        if (fuel->role != role) continue;
        double *factors = FNC_NEW(arena, double, run->frames);
        for (int frame = 0; frame < run->frames; frame++)
            factors[frame] = fnc_ramp_at(&fuel->surface->ramp, run->times[frame]);
        FNC_PUSH(arena, run->sources,
                 {name, fuel->rows.count, fuel->rows.at, fuel->density.at, factors});
    }
    if (run->sources.count == before)
        FNC_PUSH(arena, run->sources, {name, .factors = FNC_NEW(arena, double, run->frames)});
}

static void add_role(FncRun *run, FncFuels fuels, FncFuelRole role) {
    FncArena *arena = &run->arena;
    FncAlias alias = {.name = fnc_format(arena, "%s MASS FRACTION", fnc_fuel_roles[role])};
    FncNames species = fnc_role_species(arena, fuels, role);
    FNC_EACH(name, species)
        FNC_PUSH(arena, alias.terms, fnc_format(arena, "%s MASS FRACTION", *name));
    FNC_PUSH(arena, run->aliases, alias);
    if (role != FNC_PMMA) add_sources(run, fuels, role);
    FNC_EACH(fuel, fuels) {
        const FncSurface *surface = fuel->surface;
        if (fuel->role != role) continue;
        FNC_PUSH(arena, run->roles,
                 fnc_format(arena, "%s: '%s', %g m2 at %g kW/m2 of %s", fnc_fuel_roles[role],
                            surface->id, fuel->area, surface->heat_release, surface->species));
    }
}

/* The model pads every side but the ground with the free stream. */
static void note_closed_sides(FncRun *run, const FncLayout *layout) {
    FNC_EACH(wall, layout->walls) {
        int side = wall->place.side;
        if (wall->on_obstruction || wall->surface->open == (side != 4)) continue;
        FNC_PUSH(&run->arena, run->notes,
                 fnc_format(&run->arena,
                            "%s: the domain is %s toward %c%c, but the model takes the ground to "
                            "be closed and every other side to be open",
                            run->deck->path, wall->surface->open ? "open" : "closed",
                            "-+"[side % 2], "xyz"[side / 2]));
        return;
    }
}

static bool read_output(void *output, int field, int frame, float *values, FncError *err) {
    return fnc_output_read(output, field, frame, values, err);
}

static bool add_output(FncRun *run, const FncSmv *smv, const FncLayout *layout, FncError *err) {
    FncOutput *output = fnc_output_open(smv, layout, &run->notes, err);
    if (!output) return false;
    run->frames = output->times.count;
    run->times = output->times.at;
    run->fields = output->quantities;
    run->store = output;
    run->read_field = read_output;
    return true;
}

static bool load(FncRun *run, const char *deck_path, const FncSmv *smv, FncRunOptions options,
                 FncError *err) {
    run->deck = fnc_deck_read(&run->arena, deck_path, err);
    if (!run->deck) return false;
    run->origin = basename(deck_path);
    run->notes = run->deck->notes;
    if (run->deck->refusal.text[0]) return true;
    FncLayout *layout = fnc_layout_new(run->deck);
    FncFuels fuels = fnc_find_fuels(layout);
    fnc_choose_faces(layout, fuels, !options.no_ground_strip);
    run->geometry = layout->geometry;
    note_closed_sides(run, layout);
    if (smv) FNC_TRY(add_output(run, smv, layout, err));
    add_wind(run);
    for (int role = 0; role < FNC_FUEL_ROLES; role++) add_role(run, fuels, role);
    return true;
}

bool fnc_load_deck(FncRun *run, FncRunOptions options, FncError *err) {
    run->kind = "deck";
    return load(run, run->path, NULL, options, err);
}

bool fnc_load_fds_run(FncRun *run, FncRunOptions options, FncError *err) {
    run->kind = "FDS run";
    const FncSmv *smv = fnc_smv_read(&run->arena, run->path, err);
    return smv && load(run, smv->deck, smv, options, err);
}
