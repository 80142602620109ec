#include "tests/runtime/fds/any_run.h"

enum { SLICE_HEADER = 146, SLICE_FRAME = 20 + 4 * 125 }; /* bytes, in fake_1.sf */

static void check_values(Scratch *s, FncRun *run, int frame,
                         float (*field)(const double[3], double)) {
    const FncGeometry *g = fnc_run_geometry(run);
    double time = fnc_run_time(run, frame), p[3];
    float *gas = read_values(s, run, "TEMPERATURE", CORNERS, frame);
    for (int row = 0; row < rows_of(run, CORNERS); row++)
        assert_near(gas[row], corner_position(g, row, p) ? field(p, time) : 0, 0);
    float *wall = read_values(s, run, "WALL TEMPERATURE", FACES, frame);
    FNC_EACH(face, g->faces) {
        face_centre(g, face, p);
        assert_near(wall[face - g->faces.at], fake_wall(p, time), 5e-3);
    }
}

static void check_frame(Scratch *s, FncRun *run, int frame) {
    check_values(s, run, frame, fake_gas);
}

static void values_reach_their_corners_and_faces(void **state) {
    FncRun *run = open_run(*state, write_run(*state), WITH_STRIP);
    assert_int_equal(fnc_run_frames(run), 5);
    assert_int_equal(fnc_run_notes(run).count, 0);
    assert_int_equal(fnc_run_geometry(run)->blocks.count, 3);
    assert_int_equal(count_tagged(fnc_run_geometry(run), "pmma"), 4 * 16 + 4);
    for (int frame = 0; frame < 5; frame++) check_frame(*state, run, frame);
    check_frame(*state, open_run(*state, in_scratch(*state, "fake.smv"), NO_STRIP), 1);
}

static void forcing_comes_from_the_deck(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    assert_near(*read_values(s, run, "TIME", FNC_ONE, 2), 1.0625, 0);
    assert_near(*read_values(s, run, "DT", FNC_ONE, 0), 0, 0);
    assert_near(*read_values(s, run, "DT", FNC_ONE, 2), 0.5625, 0);
    assert_near(*read_values(s, run, "WIND U", FNC_ONE, 2), 0, 1e-9);
    assert_near(*read_values(s, run, "WIND V", FNC_ONE, 2), 3, 0);
    float *line = read_values(s, run, "fireline SOURCE", CORNERS, 1) + 3 * FNC_SIDE;
    assert_memory_equal(line, ((float[]){0, 0, 18.75F, 37.5F, 18.75F, 0}), 6 * sizeof(float));
    size_t bytes = (size_t)rows_of(run, CORNERS) * sizeof(float);
    const void *zeros = fnc_alloc(&s->arena, bytes, 1);
    assert_memory_equal(read_values(s, run, "ignitor SOURCE", CORNERS, 1), zeros, bytes);
    assert_memory_equal(read_values(s, run, "ignitor MASS FRACTION", CORNERS, 1), zeros, bytes);
    assert_memory_equal(read_values(s, run, "fireline MASS FRACTION", CORNERS, 1),
                        read_values(s, run, "WOOD MASS FRACTION", CORNERS, 1), bytes);
}

static void a_missing_quantity_comes_with_its_deck_line(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    assert_unreadable(s, run, "pmma MASS FRACTION", CORNERS, 0,
                      "&SLCF XB=0,14,0,4,0,4, QUANTITY='MASS FRACTION', SPEC_ID='MMA' /");
    assert_unreadable(s, run, "BURNING RATE", FACES, 0, "&BNDF QUANTITY='BURNING RATE' /");
    assert_unreadable(s, run, "TEMPERATUR", CORNERS, 0, "did you mean 'TEMPERATURE'");
    assert_unreadable(s, run, "WIND W", FNC_ONE, 0, "no series 'WIND W'");
    assert_unreadable(s, run, "TIME", FNC_ONE, 5, "has no frame 5");
    run = open_run(s, in_scratch(s, "fake.fds"), WITH_STRIP);
    assert_unreadable(s, run, "TIME", FNC_ONE, 0, "a deck has no");
}

static void a_restart_replaces_frames(void **state) {
    /* It steps back, or writes the last frame again a little later, or both. */
    static const float times[][7] = {{0, 0.5F, 1, 0.5F, 1.01F, 1.5F, 2},
                                     {0, 0.5F, 0.51F, 1, 1.01F, 1.5F, 2},
                                     {0, 0.5F, 1, 1.5F, 1.01F, 1.5F, 2}};
    for (int c = 0; c < FNC_COUNT(times); c++) {
        FncRun *run = open_run(*state, write_run_at(*state, times[c], 7), WITH_STRIP);
        assert_int_equal(fnc_run_frames(run), 5);
        assert_near(fnc_run_time(run, 2), 1.01F, 0);
        check_frame(*state, run, 2);
    }
}

static void a_restart_may_follow_a_broken_frame(void **state) {
    Scratch *s = *state;
    static const char *const names[] = {"fake_1.sf", "fake_2.sf", "fake_1.bf", "fake_2.bf"};
    uint64_t draws = 0;
    for (int trial = 0; trial < 40; trial++) {
        write_run_at(s, (float[]){0, 0.5F, 1, 1.5F, 1.01F, 1.5F, 2}, 7);
        FncError err;
        FncFrameFile file;
        const char *name = names[trial % 4];
        assert_true(fnc_frames_open(&s->arena, in_scratch(s, name), trial % 4 > 1, &file, &err));
        size_t size = 0, frame = 4 * (size_t)file.frame_words,
               end = (size_t)file.header_bytes + 4 * frame;
        size_t lost = 1 + (size_t)draw(&draws, (int)frame - 1);
        char *bytes = fnc_read_file(&s->arena, file.path, 1 << 20, &size, &err);
        memmove(bytes + end - lost, bytes + end, size - end);
        write_bytes(s, name, bytes, size - lost);
        FncRun *run = open_run(s, s->folder, WITH_STRIP);
        assert_int_equal(fnc_run_frames(run), 5);
        assert_notes(run, "a restart wrote 2 of its frames again");
        for (int i = 0; i < 5; i++) check_frame(s, run, i);
    }
}

static void overlapping_meshes_give_the_earlier_ones_values(void **state) {
    Scratch *s = *state;
    const char *path = write_any_run(
        s, "a",
        "&MESH IJK=12,12,8, XB=5.5,11.5,4,10,0,4 /\n&MESH IJK=20,18,8, XB=0,20,0,18,0,8 /\n"
        "&MESH IJK=2,2,2, XB=1,2,1,2,1,2 /\n&OBST XB=9,14,6,8,0,2 /\n",
        false);
    assert_false(remove(in_scratch(s, "a_3_0.sf"))); /* a covered mesh needs no files */
    FncRun *run = open_run(s, path, WITH_STRIP);
    assert_notes(run, "mesh 3 lies wholly within earlier meshes");
    assert_int_equal(fnc_run_notes(run).count, 1);
    check_values(s, run, 2, sloped_gas);
}

static float value_at(const FncGeometry *g, const float *values, double h, const double wanted[3]) {
    for (int row = 0; row < g->blocks.count * FNC_TILE_ROWS; row++) {
        double p[3];
        if (corner_position(g, row, p) && g->blocks.at[row / FNC_TILE_ROWS].h == h &&
            p[0] == wanted[0] && p[1] == wanted[1] && p[2] == wanted[2])
            return values[row];
    }
    return NAN;
}

static void cell_centred_slices_become_corners(void **state) {
    static const struct {
        const char *name;
        double h, corner[3], mean_at[3];
    } cases[] = {
        {"TEMPERATURE", 1, {2, 2, 2}, {2, 2, 2}},
        {"TEMPERATURE", 1, {0, 2, 0}, {0.5, 2, 0.5}},   /* no cell outside counts */
        {"TEMPERATURE", 1, {4, 2, 2}, {4, 2, 2}},       /* a seam */
        {"TEMPERATURE", 1, {8, 3, 3}, {7.875, 3, 3}},   /* finer cells beyond it */
        {"TEMPERATURE", 0.5, {8, 3, 3}, {7.875, 3, 3}}, /* and from their side */
        {"TEMPERATURE", 1, {5, 1, 1}, {4.5, 1, 1}},     /* a wall */
        {"U-VELOCITY", 1, {0, 2, 2}, {0, 2, 2}},
        {"U-VELOCITY", 1, {3, 2, 0}, {3, 2, 0.5}},
    };
    Scratch *s = *state;
    FncRun *run = open_run(
        s,
        write_any_run(s, "a",
                      "&MESH IJK=4,4,4, XB=0,4,0,4,0,4 /\n&MESH IJK=4,4,4, XB=4,8,0,4,0,4 /\n"
                      "&MESH IJK=4,8,8, XB=8,10,0,4,0,4 /\n&OBST XB=5,7,0,2,0,2 /\n",
                      true),
        WITH_STRIP);
    const FncGeometry *g = fnc_run_geometry(run);
    for (int c = 0; c < FNC_COUNT(cases); c++)
        assert_near(value_at(g, read_values(s, run, cases[c].name, CORNERS, 1), cases[c].h,
                             cases[c].corner),
                    sloped_gas(cases[c].mean_at, 1), 0);
    assert_near(value_at(g, read_values(s, run, "TEMPERATURE", CORNERS, 1), 1, (double[]){6, 1, 1}),
                0, 0);
}

static void a_mesh_without_faces_needs_no_boundary_file(void **state) {
    Scratch *s = *state;
    const char *path = write_any_run(s, "a", FOUR_MESHES "&OBST XB=2,4,2,4,0,2 /\n", false);
    assert_false(remove(in_scratch(s, "a_4.bf")));
    check_values(s, open_run(s, path, WITH_STRIP), 1, sloped_gas);
}

static void the_deck_is_found_after_a_move(void **state) {
    Scratch *s = *state;
    write_run(s);
    assert_false(rename(in_scratch(s, "fake.fds"), in_scratch(s, "b.fds")));
    assert_false(rename(in_scratch(s, "fake.smv"), in_scratch(s, "b.smv")));
    assert_int_equal(fnc_run_frames(open_run(s, s->folder, WITH_STRIP)), 5);
    write_text(s, "fake.fds", "&CATF OTHER_FILES='left behind' /");
    assert_false(rename(in_scratch(s, "b.fds"), in_scratch(s, "b_cat.fds")));
    assert_false(rename(in_scratch(s, "b.smv"), in_scratch(s, "b_cat.smv")));
    assert_int_equal(fnc_run_frames(open_run(s, s->folder, WITH_STRIP)), 5);
}

static void an_unfinished_run_gives_its_whole_frames(void **state) {
    Scratch *s = *state;
    write_run_at(s, (float[]){0, 0.5F, 1}, 3);
    assert_false(truncate(in_scratch(s, "fake_1.sf"), SLICE_HEADER + 3 * SLICE_FRAME - 9));
    FncRun *run = open_run(s, s->folder, WITH_STRIP);
    assert_int_equal(fnc_run_frames(run), 2);
    assert_says(fnc_run_notes(run).at[0], "fake_1.sf: ends at 0.5 s");
    check_frame(s, run, 1);
}

static void different_intervals_give_the_shared_frames(void **state) {
    Scratch *s = *state;
    write_run(s);
    write_frames(s, "fake_1.sf", fake_meshes, false, (float[]){0, 1.0625F, 2}, 3);
    FncRun *run = open_run(s, s->folder, WITH_STRIP);
    assert_int_equal(fnc_run_frames(run), 3);
    assert_says(fnc_run_notes(run).at[0], "DT_SL3D");
    check_frame(s, run, 1);
}

static void a_deleted_quantity_is_left_out(void **state) {
    Scratch *s = *state;
    write_run(s);
    assert_false(remove(in_scratch(s, "fake_1.bf")) || remove(in_scratch(s, "fake_2.bf")));
    FncRun *run = open_run(s, s->folder, WITH_STRIP);
    assert_notes(run, "'WALL TEMPERATURE' is left out: all its files are missing");
    assert_unreadable(s, run, "WALL TEMPERATURE", FACES, 0, "&BNDF QUANTITY='WALL TEMPERATURE'");
    read_values(s, run, "TEMPERATURE", CORNERS, 0);
}

static void missing_and_cut_files_are_named(void **state) {
    Scratch *s = *state;
    assert_refused(s->folder, "no .smv file");
    assert_refused(in_scratch(s, "gone"), "gone: cannot read");
    static const char *const names[] = {"fake.fds", "fake_2.sf", "fake_1.bf"};
    for (int i = 0; i < FNC_COUNT(names); i++) {
        write_run(s);
        assert_false(remove(in_scratch(s, names[i])));
        assert_refused(s->folder, fnc_format(&s->arena, "%s: cannot read", names[i]));
    }
    write_run(s);
    for (int size = SLICE_HEADER + 5 * SLICE_FRAME - 13; size >= 0; size -= 13) {
        assert_false(truncate(in_scratch(s, "fake_1.sf"), size));
        int whole = (size - SLICE_HEADER) / SLICE_FRAME;
        if (whole < 1) {
            assert_refused(s->folder, "fake_1.sf: the file is cut");
            continue;
        }
        FncRun *run = open_run(s, s->folder, WITH_STRIP);
        assert_int_equal(fnc_run_frames(run), whole);
        assert_notes(run, "fake_1.sf: the file is cut");
    }
    write_text(s, "other.smv", "");
    assert_refused(s->folder, "holds 2 runs");
    assert_refused(in_scratch(s, "other.smv"), "other.smv: expected a mesh");
}

static void a_deck_that_changed_since_the_run_is_refused(void **state) {
    Scratch *s = *state;
    write_run(s);
    write_text(s, "fake.fds", FAKE_DECK "&OBST XB=3,4,1,2,0,1 /");
    assert_refused(s->folder, "mesh 2 has other solid cells");
    write_text(s, "fake.fds", FAKE_DECK "&MESH IJK=4,4,4, XB=14,18,0,4,0,4 /");
    assert_refused(s->folder, "has 2 meshes");
    write_text(s, "fake.fds", FAKE_DECK "&OBST XB=3,3,1,2,0,1 /");
    assert_says(fnc_run_notes(open_run(s, s->folder, WITH_STRIP)).at[0],
                "lacks some faces of mesh 2");
    write_text(s, "fake.fds", FAKE_DECK "&VENT XB=3,4,1,3,0,0, SURF_ID='GRASS' /");
    assert_notes(open_run(s, s->folder, WITH_STRIP), "mesh 2 has no vent where");
}

static void overwrite(Scratch *s, const char *name, size_t at, float value) {
    FncError err;
    size_t size = 0;
    char *bytes = fnc_read_file(&s->arena, in_scratch(s, name), 1 << 20, &size, &err);
    memcpy(bytes + at % (size - 3), &value, 4);
    write_bytes(s, name, bytes, size);
}

static void damage_in_a_frame_is_named(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_run(s), WITH_STRIP);
    overwrite(s, "fake_1.sf", SLICE_HEADER + 16, NAN);
    assert_unreadable(s, run, "TEMPERATURE", CORNERS, 0, "'TEMPERATURE' is not finite in frame 0");
    overwrite(s, "fake_1.sf", SLICE_HEADER + SLICE_FRAME + 12, 1);
    assert_unreadable(s, run, "TEMPERATURE", CORNERS, 1, "fake_1.sf: damaged at byte 678");
    overwrite(s, "fake_1.sf", SLICE_HEADER + 2 * SLICE_FRAME + 4, 7);
    assert_unreadable(s, run, "TEMPERATURE", CORNERS, 2, "fake_1.sf: frame 2 is at 7 s");
    overwrite(s, "fake_1.bf", 126 + 2 * 44 + 16, 900);
    assert_unreadable(s, run, "WALL TEMPERATURE", FACES, 0,
                      "fake_1.bf: at 0 s the corners of patch 1");
}

static void huge_counts_are_refused_with_their_place(void **state) {
    static const struct {
        const char *name;
        size_t byte;
        const char *words;
    } cases[] = {
        {"fake_1.sf", 0, "fake_1.sf: damaged at byte 0"},
        {"fake_1.sf", 122, "fake_1.sf: damaged at byte 114: impossible bounds"},
        {"fake_1.sf", SLICE_HEADER, "fake_1.sf: damaged at byte 146"},
        {"fake_2.bf", 118, "fake_2.bf: damaged at byte 118: an impossible count"},
    };
    Scratch *s = *state;
    for (int c = 0; c < FNC_COUNT(cases); c++) {
        write_run(s);
        overwrite(s, cases[c].name, cases[c].byte, 1e30F); /* as an integer, 1.9e9 */
        assert_refused(s->folder, cases[c].words);
    }
    write_text(s, "fake.smv", "GRID\n 4 4 4\nOBST\n 2000000000\n");
    assert_refused(s->folder, "fake.smv:4: expected 2000000000 boxes");
}

static void damaged_headers_never_crash(void **state) {
    static const char *const names[] = {"fake.smv", "fake_1.sf", "fake_1.bf", "fake_2.bf"};
    Scratch *s = *state;
    uint64_t draws = 0;
    float *values = FNC_NEW(&s->arena, float, 3 * FNC_TILE_ROWS);
    for (int trial = 0; trial < 300; trial++) {
        write_run(s);
        union {
            int32_t integer;
            float real;
        } junk = {trial % 3 ? draw(&draws, 60) - 5 : draw(&draws, INT32_MAX)};
        overwrite(s, names[trial % 4], 114 + 4 * (size_t)draw(&draws, trial % 4 ? 60 : 200),
                  junk.real);
        FncError err;
        FncRun *run = fnc_run_open(s->folder, WITH_STRIP, &err);
        if (!run || !fnc_run_read(run, "WALL TEMPERATURE", FACES, 0, values, &err) ||
            !fnc_run_read(run, "TEMPERATURE", CORNERS, 0, values, &err))
            assert_says(err.text, s->folder);
        fnc_run_close(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(values_reach_their_corners_and_faces),
        SCRATCH_TEST(forcing_comes_from_the_deck),
        SCRATCH_TEST(a_missing_quantity_comes_with_its_deck_line),
        SCRATCH_TEST(a_restart_replaces_frames),
        SCRATCH_TEST(a_restart_may_follow_a_broken_frame),
        SCRATCH_TEST(overlapping_meshes_give_the_earlier_ones_values),
        SCRATCH_TEST(cell_centred_slices_become_corners),
        SCRATCH_TEST(a_mesh_without_faces_needs_no_boundary_file),
        SCRATCH_TEST(the_deck_is_found_after_a_move),
        SCRATCH_TEST(huge_counts_are_refused_with_their_place),
        SCRATCH_TEST(an_unfinished_run_gives_its_whole_frames),
        SCRATCH_TEST(different_intervals_give_the_shared_frames),
        SCRATCH_TEST(a_deleted_quantity_is_left_out),
        SCRATCH_TEST(missing_and_cut_files_are_named),
        SCRATCH_TEST(a_deck_that_changed_since_the_run_is_refused),
        SCRATCH_TEST(damage_in_a_frame_is_named),
        SCRATCH_TEST(damaged_headers_never_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
