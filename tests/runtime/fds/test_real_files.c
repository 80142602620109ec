/* Real FDS decks and output, from the folder that FNC_SHARED names, or else ../shared. */
#include "passes/layers/layers.h"
#include "runtime/eval/rollout.h"
#include "runtime/fds/faces.h"
#include "runtime/fds/patches.h"
#include "runtime/fds/points.h"
#include "runtime/fds/record.h"
#include "runtime/fds/smv.h"
#include "runtime/train/setup.h"
#include "tests/runtime/cli/program.h"

static const char *shared_file(Scratch *s, const char *name) {
    const char *folder = getenv("FNC_SHARED");
    if (!folder || !*folder) folder = FNC_SOURCE_DIR "/../shared";
    if (access(fnc_format(&s->arena, "%s/fds", folder), F_OK)) skip();
    return fnc_format(&s->arena, "%s/%s", folder, name);
}

/* The rows of a table after its heading. */
static char *read_table(Scratch *s, const char *name) {
    FncError err;
    char *text = fnc_read_file(&s->arena, shared_file(s, name), 1 << 20, NULL, &err);
    if (!text) fail_msg("%s", err.text);
    strsep(&text, "\n");
    return text;
}

static bool next_row(char **table, const char **columns, int count) {
    char *row = *table && **table ? strsep(table, "\n") : NULL;
    for (int i = 0; i < count; i++) columns[i] = row ? strsep(&row, "\t") : "";
    return *columns[0];
}

static const char *public_file(Scratch *s, const char *name) {
    return shared_file(s, fnc_format(&s->arena, "fds/public/%s", name));
}

static void assert_flag(Scratch *s, const char *json, const char *key, const char *yes_or_no) {
    assert_string_equal(json_at(s, json, key), fnc_same(yes_or_no, "yes") ? "true" : "false");
}

static void inspect_matches_the_public_decks(void **state) {
    Scratch *s = *state;
    const char *c[8];
    for (char *table = read_table(s, "fds/public/expected.tsv"); next_row(&table, c, 8);) {
        bool invalid = fnc_same(c[1], "error");
        const char *out = fnc(s, invalid, "inspect", public_file(s, c[0]), "--json").out;
        if (invalid) continue;
        assert_string_equal(json_at(s, out, "meshes"), c[1]);
        assert_string_equal(json_at(s, out, "cells"), c[2]);
        assert_flag(s, out, "all_cubic", c[5]);
        assert_flag(s, out, "equal_ijk", c[6]);
        assert_flag(s, out, "stretched", c[7]);
        assert_null(strstr(out, "FDS has no parameter"));
        assert_null(strstr(out, "does not know"));
        if (fnc_same(c[7], "yes")) continue;
        const char *shapes = json_at(s, out, "cell_shapes");
        long count = 1;
        for (const char *comma = shapes; (comma = strchr(comma + 1, ','));) count++;
        assert_int_equal(count, strtol(c[3], NULL, 10));
        for (char *rest = (char *)c[4]; rest;) {
            const char *shape = fnc_format(&s->arena, "\"%s\"", strsep(&rest, ";"));
            assert_says(shapes, shape);
        }
    }
}

static void inspect_matches_the_public_output(void **state) {
    static const char *const keys[] = {"values_per_frame", "frames",   "last_time",
                                       "last_min",         "last_max", "last_sum"};
    Scratch *s = *state;
    const char *c[11];
    for (char *table = read_table(s, "fds/public/expected-output.tsv"); next_row(&table, c, 11);) {
        const char *out = fnc(s, 0, "inspect", public_file(s, c[0]), "--json").out;
        assert_flag(s, out, "cell_centred", c[1][3] == 'C' ? "yes" : "no");
        assert_string_equal(json_at(s, out, "mesh"), c[2]);
        assert_string_equal(json_at(s, out, "quantity"), fnc_format(&s->arena, "\"%s\"", c[3]));
        char *rest = (char *)c[4];
        for (int i = 0; rest; i++)
            assert_string_equal(
                json_at(s, out, c[1][0] == 'B' ? "patches" : fnc_format(&s->arena, "bounds/%d", i)),
                strsep(&rest, " "));
        for (int i = 0; i < FNC_COUNT(keys); i++) {
            double expected = strtod(c[5 + i], NULL);
            assert_near(number_at(s, out, keys[i]), expected, 1e-6 * fabs(expected));
        }
    }
}

static bool lists(FncRanges ranges, FncRange wanted) {
    FNC_EACH(range, ranges)
        if (!memcmp(range, &wanted, sizeof wanted)) return true;
    return false;
}

/* Every box, sheet and vent is where FDS put it. */
static FncDeckLayout *check_against_index(Scratch *s, const FncSmv *smv) {
    FncError err;
    FncDeckLayout *layout = fnc_layout_new(fnc_deck_read(&s->arena, smv->deck, &err));
    assert_int_equal(layout->grids.count, smv->meshes.count);
    FNC_EACH(grid, layout->grids) {
        const FncSmvMesh *ran = &smv->meshes.at[grid - layout->grids.at];
        assert_int_equal(grid->snapped.pieces.count, ran->obstructions.count);
        FNC_EACH(piece, grid->snapped.pieces) assert_true(lists(ran->obstructions, piece->range));
        FNC_EACH(placed, grid->snapped.vents) assert_true(lists(ran->vents, placed->range));
    }
    return layout;
}

static void public_decks_agree_with_their_indexes(void **state) {
    static const char *const runs[] = {"v6101_1mesh_slcf", "v691_2mesh_slcf", "v691_4mesh_bndf"};
    Scratch *s = *state;
    for (int r = 0; r < FNC_COUNT(runs); r++) {
        FncError err;
        check_against_index(
            s, fnc_smv_read(&s->arena, public_file(s, fnc_format(&s->arena, "output/%s", runs[r])),
                            &err));
    }
}

static const char *unpack(Scratch *s, const char *run) {
    const char *archive = shared_file(s, fnc_format(&s->arena, "fds/runs/%s.tar.xz", run));
    run_program(s, 0, (const char *[]){"/usr/bin/env", "tar", "xJf", archive, NULL});
    return in_scratch(s, run);
}

/* The largest errors over a run, each relative to its patch's largest value. */
typedef struct {
    double corners, twins;
} Misses;

static float *read_words(Scratch *s, const FncFrameFile *file, int frame) {
    FncError err;
    float *words = FNC_NEW(&s->arena, float, file->frame_words);
    assert_true(fnc_frames_read(file, frame, words, &err));
    return words;
}

static FncFrameFile open_walls(Scratch *s, const FncSmvFile *entry) {
    FncError err;
    FncFrameFile file;
    assert_true(fnc_frames_open(&s->arena, entry->path, true, &file, &err));
    return file;
}

/* `twin` has the cell-centred values, or is NULL. */
static void measure_patch(const FncSupplier *supplier, const float *corners, const float *twin,
                          Misses *misses) {
    const FncCornerRule *rule = &supplier->rule;
    double largest = 0, corner_miss = 0, twin_miss = 0;
    for (int c = 0; c < (rule->across + 1) * (rule->down + 1); c++) {
        int x = c % (rule->across + 1), y = c / (rule->across + 1), count = 0;
        double sum = 0;
        for (int j = FNC_MAX(y - 1, 0); j <= y && j < rule->down; j++)
            for (int i = FNC_MAX(x - 1, 0); i <= x && i < rule->across; i++) {
                int face = j * rule->across + i;
                if (!rule->exposed[face]) continue;
                sum += (float)supplier->recovered[face], count++;
                if (twin)
                    twin_miss = fmax(twin_miss, fabs(supplier->recovered[face] - twin[face + j]));
            }
        if (!count) continue;
        largest = fmax(largest, fabsf(corners[c]));
        corner_miss = fmax(corner_miss, fabs(sum / count - corners[c]));
    }
    misses->corners = fmax(misses->corners, corner_miss / largest);
    misses->twins = fmax(misses->twins, twin_miss / largest);
}

static void measure_file(Scratch *s, const FncSmv *smv, const FncSmvFile *entry,
                         const FncDeckLayout *layout, Misses *misses) {
    FncError err;
    FncFrameFile file = open_walls(s, entry), twin = {};
    FNC_EACH(other, smv->files)
        if (other->boundary && other->cell_centred && other->mesh == entry->mesh &&
            fnc_same(other->quantity, entry->quantity))
            twin = open_walls(s, other);
    int faces = layout->geometry.faces.count;
    float *values = FNC_NEW(&s->arena, float, faces);
    FncSuppliers suppliers = {};
    assert_true(fnc_match_patches(&s->arena, &layout->grids.at[entry->mesh], &file,
                                  FNC_NEW(&s->arena, bool, faces), &suppliers, &err));
    for (int frame = 0; frame < file.frames && suppliers.count; frame++) {
        float *words = read_words(s, &file, frame),
              *centred = twin.path ? read_words(s, &twin, frame) : NULL;
        assert_true(fnc_recover_faces(&s->arena, suppliers, &file, false, words, values, &err));
        FNC_EACH(supplier, suppliers) {
            int64_t first = file.patches.at[supplier->patch].first;
            measure_patch(supplier, words + first, centred ? centred + first : NULL, misses);
        }
    }
}

static void check_patches(Scratch *s, const FncSmv *smv, const FncGrid *grid,
                          const FncSmvFile *entry) {
    FncPatchList stored = open_walls(s, entry).patches,
                 expected = fnc_expected_patches(&s->arena, grid);
    /* FDS 6.10, which made odd1, cuts the sides of a mesh in its own way. */
    bool sides_too = !strstr(smv->path, "odd1.smv");
    int unmatched = 0;
    FNC_EACH(patch, expected) unmatched += sides_too || patch->on_obstruction;
    FNC_EACH(patch, stored) {
        if (!sides_too && !patch->on_obstruction) continue;
        bool found = false;
        FNC_EACH(other, expected)
            found |= other->side == patch->side &&
                     !memcmp(&other->nodes, &patch->nodes, sizeof(FncRange));
        assert_true(found);
        unmatched--;
    }
    assert_int_equal(unmatched, 0);
}

/* The fireline's release by the deck, against FDS's own account of its fuel. */
static double release_miss(Scratch *s, FncRun *run, const char *path, const FncDeckLayout *layout,
                           FncFuels fuels) {
    const FncFuel *fireline = fuels.at;
    while (fireline->role != FNC_FIRELINE) fireline++;
    const FncRecord *reaction = fnc_records(&layout->deck->namelist, "REAC").at;
    double heat = fnc_get_real(reaction, "HEAT_OF_COMBUSTION", 0),
           peak = fireline->area * fireline->surface->heat_release;
    char *table = (char *)read_back(s, path, NULL);
    strsep(&table, "\n");
    const char *heading = strsep(&table, "\n");
    int column = 0;
    for (const char *c = heading; c < strstr(heading, "MLR_FIRELINE_VAPOR"); c++)
        column += *c == ',';
    double before = 0, miss = 0;
    for (char *row; (row = strsep(&table, "\n")) && *row;) {
        double time = strtod(row, NULL), factor = 0;
        for (int i = 0; i < column; i++) strsep(&row, ",");
        /* A row is the mean since the one before. */
        for (int i = 0; i < 100; i++)
            factor +=
                fnc_ramp_at(&fireline->surface->ramp, before + (i + 0.5) / 100 * (time - before)) /
                100;
        miss = fmax(miss, fabs(strtod(row, NULL) * heat / peak - factor));
        before = time;
    }
    assert_near(before, fnc_run_time(run, fnc_run_frames(run) - 1), 1e-5);
    return miss;
}

/* The sum over the points of the stored corners' flux above a threshold, to a power. */
static double stored_exposure(Scratch *s, const FncSmv *smv, FncDeckLayout *layout,
                              FncBuilding building, int frame, double threshold, double power) {
    double sum = 0;
    FNC_EACH(entry, smv->files) {
        if (!entry->boundary || entry->cell_centred ||
            !fnc_same(entry->quantity, "INCIDENT HEAT FLUX"))
            continue;
        const FncGrid *grid = &layout->grids.at[entry->mesh];
        FncFrameFile file = open_walls(s, entry);
        float *words = read_words(s, &file, frame < 0 ? file.frames - 1 : frame);
        FNC_EACH(patch, file.patches) {
            layout->geometry.points.count = 0;
            fnc_add_points(layout, grid, (FncPatchList){patch, 1}, building);
            FNC_EACH(point, layout->geometry.points) {
                long at = 0;
                for (int a = 2; a >= 0; a--)
                    at = at * (patch->nodes.high[a] - patch->nodes.low[a] + 1) +
                         lround(fnc_position(grid->mesh, a, point->at[a])) - patch->nodes.low[a];
                sum += pow(fmax(words[patch->first + at] - threshold, 0), power);
            }
        }
    }
    return sum;
}

static double rebuilt_exposure(Scratch *s, FncRun *run, const FncGeometry *geometry) {
    float *flux = read_values(s, run, "INCIDENT HEAT FLUX", FACES, fnc_run_frames(run) - 1);
    double sum = 0;
    FNC_EACH(point, geometry->points) {
        double total = 0;
        int count = 0;
        while (count < 4 && point->faces[count] >= 0) total += flux[point->faces[count++]];
        sum += pow(total / FNC_MAX(count, 1), 2);
    }
    return sum;
}

/* FER of the run's own frames by the bundled graph, on another geometry. */
static double observed_fer(Scratch *s, FncRun *run, const FncGeometry *geometry) {
    FncError err;
    FncStoredModel stored;
    FncCompiled compiled;
    FncCourse course = {};
    FncEngine *engine = NULL;
    FncSeries series = {.path = "", .run = run};
    if (!fnc_read_any_model(&s->arena, FNC_SOURCE_DIR "/tests/runtime/fds/observed.yaml",
                            fnc_built_in_layers(), (FncNames){}, &stored, &err) ||
        !fnc_set_up_compiler(&s->arena, &stored, NULL, true, &compiled, &err) ||
        !fnc_compile(&compiled, 1U << FNC_PROGRAM_FRAME | 1U << FNC_PROGRAM_OBSERVE, &err) ||
        !(engine = fnc_engine_new(&compiled, 0, 0, &err)) ||
        !(series.c = fnc_case_new(engine, geometry, &err)) ||
        !fnc_roll_out(&s->arena, &series, fnc_run_frames(run), (FncWatcher){}, &course, &err))
        fail_msg("%s", err.text);
    fnc_case_free(series.c);
    fnc_engine_free(engine);
    FNC_EACH(curve, course.curves)
        if (fnc_same(curve->what->name, "fer")) return curve->values[course.frames - 1];
    return NAN;
}

static void check_run(Scratch *s, const char *name, int faces, int frames) {
    FncError err;
    FncRun *run = open_run(s, unpack(s, name), WITH_STRIP);
    assert_int_equal(count_tagged(fnc_run_geometry(run), "building"), faces);
    assert_int_equal(fnc_run_frames(run), frames);
    const FncSmv *smv = fnc_smv_read(&s->arena, in_scratch(s, name), &err);
    const FncGeometry *stored = fnc_run_geometry(run),
                      *implied = fnc_run_geometry(open_run(s, smv->deck, WITH_STRIP));
    assert_same_geometry(stored, implied);
    FncDeckLayout *layout = check_against_index(s, smv);
    FncFuels fuels = {};
    FncMapping physics = {};
    assert_true(fnc_find_fuels(layout, &physics, &fuels, &err));
    FncBuilding building = fnc_find_building(layout, &physics, fuels);
    fnc_choose_faces(layout, fuels, building, true);
    double exposure = stored_exposure(s, smv, layout, building, -1, 0, 2);
    assert_near(rebuilt_exposure(s, run, stored), exposure, 1e-5 * exposure);
    if (!fnc_same(name, "odd1")) {
        assert_int_equal(implied->points.count, stored->points.count);
        assert_near(rebuilt_exposure(s, run, implied), exposure, 1e-5 * exposure);
        double fer = 0;
        for (int i = 1; i < frames; i++)
            fer += stored_exposure(s, smv, layout, building, i, 13.1, 1.828) *
                   (fnc_run_time(run, i) - fnc_run_time(run, i - 1)) / 11501 / stored->points.count;
        double observed = observed_fer(s, run, implied);
        print_message("%s: FER %.7g from stored corners, %.7g observed\n", name, fer, observed);
        assert_near(observed, fer, 1e-4 * fer);
    }
    Misses misses = {};
    FNC_EACH(entry, smv->files) {
        if (!entry->boundary || entry->cell_centred) continue;
        check_patches(s, smv, &layout->grids.at[entry->mesh], entry);
        measure_file(s, smv, entry, layout, &misses);
    }
    double release =
        release_miss(s, run, fnc_format(&s->arena, "%s/%s_hrr.csv", name, name), layout, fuels);
    print_message("%s: corners %.2g, twins %.2g, release %.2g\n", name, misses.corners,
                  misses.twins, release);
    assert_near(misses.corners, 0, 1.5e-4);
    assert_near(misses.twins, 0, 1e-4);
    assert_near(release, 0, 0.02);
}

static void check_twins(Scratch *s, FncRun *run, const char *name) {
    for (int frame = 0; frame < fnc_run_frames(run); frame++) {
        float *recovered = read_values(s, run, name, FACES, frame);
        float *twin =
            read_values(s, run, fnc_format(&s->arena, "%s CELL_CENTERED", name), FACES, frame);
        float largest = 0;
        for (int f = 0; f < rows_of(run, FACES); f++) largest = fmaxf(largest, twin[f]);
        for (int f = 0; f < rows_of(run, FACES); f++)
            assert_near(recovered[f], twin[f], 2e-6 * largest);
    }
}

static void fire_runs_agree_with_their_decks(void **state) {
    static const struct {
        const char *name;
        int faces, frames;
        bool twins;
    } runs[] = {{"odd1", 884, 13, true},   {"run1", 888, 41, true},  {"run2", 658, 41, false},
                {"run3", 1522, 41, false}, {"run4", 718, 41, false}, {"run5", 1048, 41, false}};
    Scratch *s = *state;
    for (int r = 0; r < FNC_COUNT(runs); r++) {
        int first = s->runs.count;
        check_run(s, runs[r].name, runs[r].faces, runs[r].frames);
        if (runs[r].twins) check_twins(s, s->runs.at[first], "WALL TEMPERATURE");
        if (runs[r].twins) check_twins(s, s->runs.at[first], "INCIDENT HEAT FLUX");
        assert_false(remove_tree(in_scratch(s, runs[r].name)));
    }
}

static void a_restarted_run_on_odd_meshes_trains(void **state) {
    Scratch *s = *state;
    const char *out = fnc(s, 0, "run", tiny, unpack(s, "odd1"), "--json").out;
    assert_true(number_at(s, out, "final_loss") < number_at(s, out, "first_loss"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(inspect_matches_the_public_decks),
        SCRATCH_TEST(inspect_matches_the_public_output),
        SCRATCH_TEST(public_decks_agree_with_their_indexes),
        SCRATCH_TEST(fire_runs_agree_with_their_decks),
        SCRATCH_TEST(a_restarted_run_on_odd_meshes_trains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
