/* Which surface plays which part, by physics and by a mapping. */
#include "runtime/data/contents.h"
#include "tests/runtime/fds/fixtures.h"

/* Sources of 1, 8 and 2 m2; a large shed; and a smaller house of two boxes with a panel. */
static const char *write_deck(Scratch *s, const char *species) {
    const char *text =
        "&MESH IJK=16,8,8, XB=0,16,0,8,0,8 /\n"
        "&SURF ID='a1', HRRPUA=1, SPEC_ID='%c' /\n&VENT XB=0,1,0,1,0,0, SURF_ID='a1' /\n"
        "&SURF ID='b', HRRPUA=1, SPEC_ID='%c' /\n&VENT XB=2,3,0,8,0,0, SURF_ID='b' /\n"
        "&SURF ID='a2', HRRPUA=1, SPEC_ID='%c' /\n&VENT XB=4,5,0,2,0,0, SURF_ID='a2' /\n"
        "&SURF ID='tin' /\n&OBST ID='shed', XB=12,15,1,7,0,4, SURF_ID='tin' /\n"
        "&SURF ID='panel', IGNITION_TEMPERATURE=300, HRRPUA=9, SPEC_ID='M' /\n"
        "&OBST XB=7,8,3,4,0,1, SURF_ID='panel' /\n&OBST XB=8,10,3,4,0,1 /\n";
    return write_text(s, "a.fds", fnc_format(&s->arena, text, species[0], species[1], species[2]));
}

/* The lines that inspect shows, each up to its first comma. */
static const char *roles_of(Scratch *s, const FncRun *run) {
    const char *text = "";
    FNC_EACH(line, run->roles)
        text = fnc_format(&s->arena, "%s%.*s; ", text, (int)strcspn(*line, ","), *line);
    return text;
}

static void physics_goes_by_area_fuel_and_ignition(void **state) {
    Scratch *s = *state;
    FncRun *run = open_run(s, write_deck(s, "XYY"), WITH_STRIP);
    assert_string_equal(
        roles_of(s, run),
        "fireline: 'b'; fireline: 'a2'; fireline vapour: Y; ignitor: 'a1'; ignitor vapour: X; "
        "pmma: 'panel'; pmma vapour: M; building: 2 of 3 obstructions; ");
    assert_int_equal(count_tagged(&run->geometry, "main_building"), 11);
    run = open_run(s, write_deck(s, "XXX"), WITH_STRIP);
    assert_says(roles_of(s, run),
                "fireline: 'b'; fireline vapour: X; ignitor: 'a1'; ignitor: 'a2'; pmma");
}

static void a_mapping_overrules_physics_where_it_speaks(void **state) {
    static const char *const cases[][2] = {
        {"surfaces: {fireline: a1}", "fireline: 'a1'; fireline vapour: X; ignitor: 'b'; ignitor: "
                                     "'a2'; ignitor vapour: Y; ignitor vapour: Z; pmma"},
        {"surfaces: {ignitor: b}",
         "fireline: 'a1'; fireline: 'a2'; fireline vapour: X; fireline vapour: Z; ignitor: 'b'; "},
        {"surfaces: {fireline: []}", "yaml; ignitor: 'a1'; ignitor: 'b'; ignitor: 'a2'; "},
        {"\xef\xbb\xbfsurfaces:\r\n  ignitor: [a*] # été\r\n",
         "fireline: 'b'; fireline vapour: Y; ignitor: 'a1'; ignitor: 'a2'; "},
        {"surfaces: {pmma: [panel, tin]}",
         "pmma: 'tin'; pmma: 'panel'; pmma vapour: M; building: 1 of 3"},
        {"surfaces: {building: shed}", "building: 1 of 3"},
        {"surfaces: {building: [tin, panel]}", "building: 2 of 3"},
        {"species: {pmma: [X, SOOT]}",
         "ignitor vapour: Z; pmma: 'panel'; pmma vapour: X; pmma vapour: SOOT; "},
    };
    Scratch *s = *state;
    const char *deck = write_deck(s, "XYZ");
    for (int c = 0; c < FNC_COUNT(cases); c++) {
        write_text(s, "roles.yaml", cases[c][0]);
        assert_says(roles_of(s, open_run(s, deck, WITH_STRIP)), cases[c][1]);
    }
    /* A file that is named counts in place of the one beside the deck. */
    FncRun *run = open_run(
        s, deck,
        (FncRunOptions){.roles = write_text(s, "b.yaml", "surfaces: {building: [shed, barn*]}")});
    assert_says(roles_of(s, run), "pmma vapour: M; ");
    assert_int_equal(count_tagged(&run->geometry, "main_building"), 2 * 24 + 2 * 12 + 18);
    assert_notes(run, "has no &SURF or &OBST 'barn*'");
}

static void mistakes_in_a_mapping_have_a_place(void **state) {
    static const char *const cases[][2] = {
        {"surface: {}", "roles.yaml:1:1: unknown entry 'surface'; did you mean 'surfaces'?"},
        {"surfaces:\n  igniter: b",
         "roles.yaml:2:3: unknown entry 'igniter'; did you mean 'ignitor'?"},
        {"species: {building: X}", "unknown entry 'building'"},
        {"surfaces: {pmma: PANEL}", "has no &SURF 'PANEL'; did you mean 'panel'?"},
        {"surfaces: {fireline: b, ignitor: '*'}", "roles.yaml:1:34: 'b' is already under fireline"},
        {"surfaces: {fireline: panel}", "'panel' cannot be under fireline"},
        {"surfaces: {fireline: b, ignitor: a1}", "the surface 'a2' burns but has no role"},
        {"surfaces: {pmma: []}", "the surface 'panel' burns but has no role"},
        {"surfaces: {pmma: {a: b}}", "roles.yaml:1:18: expected an ID"},
        {"surfaces: [b]", "expected indented lines"},
        {"- b", "expected the sections"},
        {"surfaces:\n\tpmma: panel", "indent with spaces"},
    };
    Scratch *s = *state;
    const char *deck = write_deck(s, "XYZ");
    for (int c = 0; c < FNC_COUNT(cases); c++) {
        write_text(s, "roles.yaml", cases[c][0]);
        assert_refused(deck, cases[c][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(physics_goes_by_area_fuel_and_ignition),
        SCRATCH_TEST(a_mapping_overrules_physics_where_it_speaks),
        SCRATCH_TEST(mistakes_in_a_mapping_have_a_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
