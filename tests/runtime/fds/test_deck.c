#include "runtime/fds/deck.h"
#include "tests/runtime/fds/fake_run.h"

#define ROOM "&MESH IJK=8,8,8, XB=0,8,0,8,0,8 /\n"

static FncDeck *read_deck(Scratch *s, const char *text) {
    FncError err;
    FncDeck *deck = fnc_deck_read(&s->arena, write_text(s, "a.fds", text), &err);
    if (!deck) fail_msg("%s", err.text);
    assert_string_equal(deck ? deck->refusal.text : "", "");
    return deck;
}

static void mult_copies_and_skips(void **state) {
    FncDeck *deck = read_deck(*state, "&MESH IJK=2,2,2, MULT_ID='m' /\n"
                                      "&MULT ID='m', DX=1, DY=1, DX0=5, I_LOWER=-1, I_UPPER=1,\n"
                                      "  J_UPPER=1, I_LOWER_SKIP=1, J_LOWER_SKIP=1 /\n"
                                      "&OBST XB=1,0,0,1,0,1, MULT_ID='stairs' /\n"
                                      "&MULT ID='stairs', DXB=1,1,0,0,0,2, N_UPPER=2, I_UPPER=7 /");
    assert_int_equal(deck->meshes.count, 5);
    assert_int_equal(deck->cells, 40);
    assert_near(deck->meshes.at[0].box.low[0], 4, 0);
    assert_near(deck->meshes.at[3].box.low[1], 1, 0);
    assert_int_equal(deck->obstructions.count, 3);
    assert_memory_equal(&deck->obstructions.at[2].box, (&(FncBox){{2, 0, 0}, {3, 1, 5}}),
                        sizeof(FncBox));
}

static void surfaces_have_emissivity_and_time_factors(void **state) {
    FncDeck *deck =
        read_deck(*state, ROOM
                  "&TIME T_BEGIN=1 /\n&REAC FUEL='A', HEAT_OF_COMBUSTION=2E4 /\n"
                  "&MATL ID='x', DENSITY=100, EMISSIVITY=0.5 /\n&MATL ID='y', DENSITY=300 /\n"
                  "&SURF ID='a', HRRPUA=5, MATL_ID(1,:)='x','y', MATL_MASS_FRACTION(1,:)=2*.5 /\n"
                  "&SURF ID='b', MLRPUA=0.01, TAU_Q=-4, MATL_ID='x','y' /\n"
                  "&SURF ID='c', HRRPUA=5, RAMP_Q='r', EMISSIVITY=1, MATL_ID='x' /\n"
                  "&RAMP ID='r', T=2, F=1 /\n&RAMP ID='r', T=4, F=3 /\n");
    const FncSurface *s = deck->surfaces.at;
    assert_near(s[0].emissivity, 0.6, 1e-12);
    assert_near(s[1].emissivity, 0.5, 1e-12);
    assert_near(s[2].emissivity, 1, 0);
    assert_near(s[1].heat_release, 200, 1e-9);
    assert_string_equal(s[0].species, "A");
    assert_near(fnc_ramp_at(&s[0].ramp, 1.5), tanh(0.5), 1e-12);
    assert_near(fnc_ramp_at(&s[1].ramp, 3), 0.25, 1e-12);
    assert_near(fnc_ramp_at(&s[1].ramp, 30), 1, 0);
    static const double expected[] = {1, 1, 1, 2, 3, 3};
    for (int t = 0; t < FNC_COUNT(expected); t++)
        assert_near(fnc_ramp_at(&s[2].ramp, t), expected[t], 1e-12);
}

static void fds_chooses_among_surfaces(void **state) {
    static const struct {
        const char *records;
        double emissivity; /* of the default surface */
    } cases[] = {
        {"&MISC SURF_DEFAULT='a' /\n&SURF ID='a', EMISSIVITY=.5 /", 0.5},
        {"&MISC SURF_DEFAULT='a' /\n&SURF ID='a' /\n&SURF DEFAULT=T, EMISSIVITY=.25 /", 0.25},
        {"&SURF ID='a', DEFAULT=T, ADIABATIC=T, EMISSIVITY=.5 /", 1},
    };
    Scratch *s = *state;
    for (int c = 0; c < FNC_COUNT(cases); c++)
        assert_near(read_deck(s, fnc_format(&s->arena, ROOM "%s", cases[c].records))
                        ->default_surface->emissivity,
                    cases[c].emissivity, 0);
    FncDeck *deck =
        read_deck(s, ROOM "&SURF ID='OPEN', COLOR='RED' /\n&VENT MB='XMIN', SURF_ID='OPEN' /");
    assert_true(deck->vents.at->surface->open);
}

static void loose_records_mean_what_they_do_to_fds(void **state) {
    static const char text[] =
        ROOM "a comment with a \0 in it\n&MULT ID='m', N_UPPER=1 /\n&MULT ID='m', N_UPPER=2 /\n"
             "&OBST XB=0,1,0,1,0,1, MULT_ID='m' /\n&OBST ID='nowhere' /\n"
             "&VENT XB=0,1,0,1,0,0, MULT_ID='m' /\n&WIND SPEED=1, RAMP_SPEED_T='r' /\n"
             "&RAMP ID='r', F=3 /\n&RAMP T=2 /\n\0\0";
    Scratch *s = *state;
    FncError err;
    FncDeck *deck = fnc_deck_read(&s->arena, write_bytes(s, "a.fds", text, sizeof text), &err);
    assert_string_equal(deck ? deck->refusal.text : err.text, "");
    if (!deck) return;
    assert_int_equal(deck->obstructions.count, 3);
    assert_int_equal(deck->vents.count, 2);
    assert_says(deck->notes.at[0], "&OBST 'nowhere': FDS skips a record with no XB");
    assert_near(fnc_ramp_at(&deck->wind.speed_ramp, 1), 2, 0);
}

static void wind_comes_from_its_bearing(void **state) {
    static const struct {
        const char *records;
        double u, v;
    } cases[] = {
        {"", 0, 0},
        {"&WIND SPEED=2 /", 2, 0},
        {"&WIND SPEED=9, U0=7 /\n&WIND SPEED=2, DIRECTION=0 /", 0, -2},
        {"&WIND U0=1, V0=2, RAMP_V0_T='f' /", 1, 4},
        {"&WIND SPEED=2, RAMP_SPEED='f', RAMP_DIRECTION='d' /", 0, 4},
        {"&WIND SPEED=2, RAMP_SPEED_T='f', RAMP_DIRECTION_T='d' /", 0, 4},
    };
    Scratch *s = *state;
    for (int c = 0; c < FNC_COUNT(cases); c++) {
        const char *ramps = "&RAMP ID='f', T=0, F=1 /\n&RAMP ID='f', T=2, F=3 /\n"
                            "&RAMP ID='d', T=0, F=350 /\n&RAMP ID='d', T=2, F=10 /\n";
        double velocity[2];
        FncDeck *deck = read_deck(s, fnc_format(&s->arena, ROOM "%s%s", ramps, cases[c].records));
        fnc_wind_at(&deck->wind, 1, velocity);
        assert_near(velocity[0], cases[c].u, 1e-12);
        assert_near(velocity[1], cases[c].v, 1e-12);
    }
}

static void misspelt_parameters_are_refused_or_named(void **state) {
    static const char *const cases[][2] = {
        {"&SURF ID='f', HRPUA=500 /",
         "a.fds:2:1: &SURF 'f': FDS has no parameter HRPUA; did you mean 'HRRPUA'?"},
        {"&MESH IKJ=4,4,8, XB=8,12,0,4,0,8 /", "did you mean 'IJK'?"},
        {"&OBST XB=0,1,0,1,0,1, surfid='INERT' /", "did you mean 'SURF_ID'?"},
        {"&WIND SPEED=2, DIRECTON=90 /", "did you mean 'DIRECTION'?"},
        {"&TIME TEND=9 /", "did you mean 'T_END'?"},
        {"&MATL ID='m', EMISIVITY=1 /", "did you mean 'EMISSIVITY'?"},
    };
    Scratch *s = *state;
    for (int c = 0; c < FNC_COUNT(cases); c++)
        assert_refused(write_text(s, "a.fds", fnc_format(&s->arena, ROOM "%s", cases[c][0])),
                       cases[c][1]);
    FncRun *run = open_run(s,
                           write_text(s, "a.fds",
                                      ROOM "&SURF ID='f', TAU_V=1, RAMP_T='r', GLITTER=T /\n&SURF "
                                           "GLITTER=F /\n&MISC BNDF_DEFAULT=T, HUMIDITY=40 /\n"
                                           "&DEVC FORCE_DIRECTION=1,0,0 /\n&SURF VOLUME_FLUX=1 /"),
                           WITH_STRIP);
    assert_int_equal(fnc_run_notes(run).count, 1);
    assert_notes(run, "a.fds:2:1: &SURF 'f': fnc does not know GLITTER");
    /* FDS ran this one, so the name must be of a version that fnc has not met. */
    write_run(s);
    write_text(s, "fake.fds", FAKE_DECK "&WIND SPEEDS=2 /");
    assert_notes(open_run(s, in_scratch(s, "fake.smv"), WITH_STRIP), "fnc does not know SPEEDS");
}

static const char *replace_all(Scratch *s, const char *text, const char *old, const char *new) {
    const char *at = strstr(text, old);
    return at ? fnc_format(&s->arena, "%.*s%s%s", (int)(at - text), text, new,
                           replace_all(s, at + strlen(old), old, new))
              : text;
}

static void decks_may_be_saved_in_many_ways(void **state) {
    static const char *const edits[][2] = {
        {"\n", "\r\n"},
        {"&TIME", "\xef\xbb\xbf"
                  "a title\n&TIME"},
        {", ", ",\t"},
        {", ", " ! r\xe9sum\xe9 in Latin-1, it's / not the end\n   "},
        {" /\n", " / façade, 45° \n\n"},
        {"SURF_ID=", "surf_Id = "},
        {"'", "\""},
        {"\n&", "\n   &"},
    };
    Scratch *s = *state;
    const FncGeometry *clean =
        fnc_run_geometry(open_run(s, write_text(s, "a.fds", FAKE_DECK), WITH_STRIP));
    for (int e = 0; e < FNC_COUNT(edits); e++) {
        const char *text = replace_all(s, FAKE_DECK, edits[e][0], edits[e][1]);
        assert_string_not_equal(text, FAKE_DECK);
        FncRun *run = open_run(s, write_text(s, "maison d'été.FDS", text), WITH_STRIP);
        assert_same_geometry(clean, fnc_run_geometry(run));
        assert_int_equal(fnc_run_notes(run).count, 0);
    }
}

static void refusals_name_the_record_and_the_reason(void **state) {
    static const char *const cases[][2] = {
        {"&MESH IJK=8,8,4, XB=8,16,0,8,0,8 /", "a.fds:2:1: &MESH: mesh 2 has cells of 1 x 1 x 2 m"},
        {"&HOLE XB=0,1,0,1,0,1, MESH_ID='m' /", "MESH_ID is not supported"},
        {"&VENT MB='XMIN', SURF_ID='OPEN', DYNAMIC_PRESSURE=5 /", "DYNAMIC_PRESSURE"},
        {"&VENT MB='ZMIN', SURF_ID='f' /\n&SURF ID='f', HRRPUA=1, BURN_DURATION=.5 /",
         "BURN_DURATION"},
        {"&MESH IJK=2,2,2, XB=8,14,0,6,0,6 /", "power of 2"},
        {"&MESH XB=9,19,0,10,0,10, CYLINDRICAL=T /", "cylindrical"},
        {"&MESH IJK=0,1,1 /", "IJK must be from 1"},
        {"&MESH IJK=3*2000, XB=8,2008,0,2000,0,2000 /", "takes the scene past"},
        {"&MESH MULT_ID='m' /\n&MULT ID='m', I_UPPER=999, J_UPPER=999, K_UPPER=999 /",
         "1000000000 copies"},
        {"&MESH XB=0,10,0,10,0,10, MULT_ID='m' /\n&MULT ID='m', N_UPPER=9999 /",
         "too many meshes lie on each other"},
        {"&MESH IJK=3*256, XB=8,264,0,256,0,256 /\n&MULT ID='m', N_UPPER=9999 /\n"
         "&OBST XB=0,250,0,250,0,250, MULT_ID='m' /",
         "a.fds:4:1: &OBST: too many obstructions lie on each other"},
        {"&TRNZ CC=1, PC=2 /", "a.fds:1:1: &MESH: mesh 1 is stretched"},
        {"&GEOM ID='g' /", "&GEOM 'g': solids that are not boxes"},
        {"&OBST XB=0,1,0,1 /", "XB needs six numbers"},
        {"&OBST XB=0,1,0,1,0,1, SURF_ID='WOD' /\n&SURF ID='WOOD' /", "did you mean 'WOOD'"},
        {"&OBST XB=0,1,0,1,0,1, SURF_ID='s' /\n&SURF ID='s', BURN_AWAY=T /", "BURN_AWAY"},
        {"&HOLE XB=0,1,0,1,0,1, DEVC_ID='d' /\n&DEVC ID='d', QUANTITY='TIME', SETPOINT=.5 /",
         "may change the geometry"},
        {"&VENT XB=0,1,0,1,0,1 /", "must be a plane"},
        {"&VENT MB='XMIN', SURF_ID='MIRROR' /", "MIRROR boundaries"},
        {"&VENT MB='xmin' /", "MB must be XMIN"},
        {"&WIND SPEED=2, L=-100 /", "&WIND: L is not supported"},
        {"&WIND RAMP_SPEED_T='r' /\n&RAMP ID='r', T=1, F=1 /\n&RAMP ID='r', T=1, F=2 /",
         "a.fds:4:1: &RAMP 'r': T must increase"},
        {"&WIND U_STAR=0.5 /", "U_STAR is not supported"},
        {"&SURF ID='fan', VOLUME_FLUX=1, DEFAULT=T /", "VOLUME_FLUX drives a flow"},
        {"&OBST XB=0,1,0,1,0,1, MATL_ID='wood' /\n&MATL ID='wood', NU_SPEC=1 /",
         "&OBST: its material 'wood' pyrolyses"},
        {"&PART SURF_ID='leaf' /", "particles"},
        {"&TIME TIME_SHRINK_FACTOR=2 /", "TIME_SHRINK_FACTOR"},
    };
    Scratch *s = *state;
    for (int c = 0; c < FNC_COUNT(cases); c++)
        assert_refused(write_text(s, "a.fds", fnc_format(&s->arena, ROOM "%s", cases[c][0])),
                       cases[c][1]);
}

static void mistyped_decks_open_or_name_the_file(void **state) {
    static const char typos[] = "0123456789-.,=*/'(:)E& \n";
    Scratch *s = *state;
    uint64_t draws = 0;
    for (int trial = 0; trial < 400; trial++) {
        char text[] = FAKE_DECK "&HOLE XB=8,9,0,2,0,1, MULT_ID='m' /\n&MULT ID='m', N_UPPER=2 /\n";
        for (int i = 0; i < 2; i++)
            text[draw(&draws, sizeof text - 1)] = typos[draw(&draws, sizeof typos - 1)];
        FncError err;
        FncRun *run = fnc_run_open(write_text(s, "a.fds", text), WITH_STRIP, &err);
        if (!run) assert_says(err.text, "a.fds");
        fnc_run_close(run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(mult_copies_and_skips),
        SCRATCH_TEST(surfaces_have_emissivity_and_time_factors),
        SCRATCH_TEST(fds_chooses_among_surfaces),
        SCRATCH_TEST(loose_records_mean_what_they_do_to_fds),
        SCRATCH_TEST(wind_comes_from_its_bearing),
        SCRATCH_TEST(misspelt_parameters_are_refused_or_named),
        SCRATCH_TEST(decks_may_be_saved_in_many_ways),
        SCRATCH_TEST(refusals_name_the_record_and_the_reason),
        SCRATCH_TEST(mistyped_decks_open_or_name_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
