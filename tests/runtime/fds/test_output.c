#include "tests/runtime/fds/fake_run.h"

enum { SLICE_HEADER = 146, SLICE_FRAME = 20 + 4 * 125 }; /* bytes, in fake_1.sf */

static void check_frame(Scratch *s, FncRun *run, int frame) {
    const FncGeometry *g = fnc_run_geometry(run);
    double time = fnc_run_time(run, frame);
    float *gas = read_values(s, run, "TEMPERATURE", CORNERS, frame);
    for (int row = 0; row < rows_of(run, CORNERS); row++) {
        const FncBlock *block = &g->blocks.at[row / FNC_TILE_ROWS];
        double p[3];
        bool inside = true;
        for (int a = 0, rest = row; a < 3; a++, rest /= FNC_SIDE) {
            p[a] = block->origin[a] + rest % FNC_SIDE * block->h;
            inside &= rest % FNC_SIDE <= block->cells[a];
        }
        assert_near(gas[row], inside ? fake_gas(p, time) : 0, 0);
    }
    float *wall = read_values(s, run, "WALL TEMPERATURE", FACES, frame);
    FNC_EACH(face, g->faces) {
        const FncBlock *block = &g->blocks.at[face->block];
        double p[3];
        for (int a = 0; a < 3; a++)
            p[a] = block->origin[a] +
                   block->h * (face->cell[a] + (a == face->side / 2 ? face->side % 2 : 0.5));
        assert_near(wall[face - g->faces.at], fake_wall(p, time), 5e-3);
    }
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
        assert_refused(s->folder, "fake_1.sf: the file is cut");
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
        SCRATCH_TEST(an_unfinished_run_gives_its_whole_frames),
        SCRATCH_TEST(different_intervals_give_the_shared_frames),
        SCRATCH_TEST(missing_and_cut_files_are_named),
        SCRATCH_TEST(a_deck_that_changed_since_the_run_is_refused),
        SCRATCH_TEST(damage_in_a_frame_is_named),
        SCRATCH_TEST(damaged_headers_never_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
