/* fnc predict, fnc eval and their reports, with a model whose rollout is known. */
#include "runtime/data/h5.h"
#include "tests/runtime/cli/program.h"

static const char heater[] = FNC_SOURCE_DIR "/tests/runtime/cli/heater.yaml";
#define CHECKPOINT "made/checkpoint.safetensors"

static void make_checkpoint(Scratch *s) {
    write_run(s);
    fnc(s, 0, "run", heater, "fake.smv", "--steps", "0", "--out", "made");
}

static double result(Scratch *s, const char *out, const char *key) {
    return number_at(s, out, fnc_format(&s->arena, "results/0/%s", key));
}

static void a_deck_rolls_out_with_its_own_forcing(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    Printed printed = fnc(s, 0, "predict", CHECKPOINT, "fake.fds", "--json");
    const char *out = printed.out;
    assert_string_equal(json_at(s, out, "results/0/outside_training"), "[]");
    assert_null(strstr(printed.err, "warning"));
    assert_near(result(s, out, "over_time/time/4"), 2, 0);
    assert_near(result(s, out, "warm"), 1, 0);
    assert_near(result(s, out, "coolest"), -20, 1e-4);
    assert_near(result(s, out, "run_of_wind"), 6, 1e-5);
    /* What depends only on the scene is there at every frame. */
    assert_near(result(s, out, "over_time/panel/3"), 20, 0);
    assert_near(result(s, out, "panel"), 20, 0);
    /* 2 m2 at 600 kW/m2, times (t / 2)^2 at the end of each step. */
    assert_near(result(s, out, "stored"), 1200 * 0.5 * (1 + 4 + 9 + 16) / 16, 1e-2);
    /* Buried points count, as zeros. */
    double exposed = result(s, out, "exposed");
    assert_true(exposed > 0.5 && exposed < 1);
    assert_near(result(s, out, "fer"), exposed * 0.5 * (70 + 120 + 170 + 220), 1e-3);
    assert_says(fnc(s, 0, "predict", CHECKPOINT, "fake.fds").out, "The dose is <b>assumed</b>.");

    out = fnc(s, 0, "predict", CHECKPOINT, "fake.fds", "--until", "0.75", "--dt", "0.25",
              "--no-ground-strip", "--json")
              .out;
    assert_near(result(s, out, "over_time/time/3"), 0.75, 0);
    assert_string_equal(json_at(s, out, "results/0/warm"), "null");
    assert_string_equal(json_at(s, out, "results/0/fer"), "null");
}

static void a_number_that_lacks_points_says_why(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    const char *out =
        fnc(s, 0, "predict", CHECKPOINT, "fake.fds", "--no-ground-strip", "--json").out;
    assert_says(json_at(s, out, "results/0/missing"), "fer, exposed (--no-ground-strip leaves");
    fnc(s, 0, "prep", "fake.smv", "--no-ground-strip", "-o", "bare.h5");
    assert_says(fnc(s, 0, "eval", CHECKPOINT, "bare.h5").out,
                "was prepared with --no-ground-strip");
    shell(s, 0, "grep -v '&OBST' fake.fds >field.fds");
    assert_says(fnc(s, 0, "predict", CHECKPOINT, "field.fds").out, "the deck has no building");
    assert_null(strstr(fnc(s, 0, "predict", CHECKPOINT, "fake.fds", "--json").out, "missing"));
}

static void a_run_is_followed_up_to_its_first_frame(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    const char *data = fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--first", "4", "--json").out,
               *own = fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--first", "3", "--json").out;
    double before = result(s, data, "over_time/stored/3");
    assert_near(result(s, own, "over_time/stored/3"), before, 0);
    assert_near(result(s, own, "stored"), before + 1200 * 0.5, 1e-5 * before);
    assert_says(fnc(s, 1, "predict", CHECKPOINT, "fake.smv", "--first", "5").err, "no frame 5");
    assert_says(fnc(s, 1, "predict", CHECKPOINT, "fake.fds", "--first", "1").err, "is a deck");
}

static void a_sweep_gives_one_table_and_survives_a_bad_deck(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    shell(s, 0, "sed 's/SPEED=3/SPEED=9/; s/HRRPUA=600/HRRPUA=900/' fake.fds >'=a,\"b\".fds'");
    Printed printed = fnc(s, 1, "predict", CHECKPOINT, "fake.fds", "missing.fds", "=a,\"b\".fds",
                          "--csv", "sweep.csv", "--json");
    assert_says(printed.err, "wind speed is 9 m/s, and was 3 m/s in training");
    assert_says(printed.err, "fireline SOURCE is 0 to 1800 kW, and was 0 to 1200 kW in training");
    assert_says(printed.err, "1 of 3 decks failed");
    assert_says(fnc(s, 0, "predict", CHECKPOINT, "fake.fds", "--until", "9").out, "without bound");
    assert_says(json_at(s, printed.out, "results/1/error"), "missing.fds: cannot read");
    assert_near(number_at(s, printed.out, "results/2/run_of_wind"), 18, 1e-5);
    const char *csv = read_back(s, "sweep.csv", NULL);
    assert_says(
        csv,
        "deck,fer,exposed,stored,warm,run_of_wind,coolest,panel,outside_training,error,notes\n");
    assert_says(csv, "\n\"'=a,\"\"b\"\".fds\",");
    fnc(s, 1, "predict", CHECKPOINT, "missing.fds", "fake.fds", "--csv", "other.csv");
    assert_says(read_back(s, "other.csv", NULL), "deck,fer,exposed,");
    assert_says(csv, ",1125,1,6,-20,20,,,\"The dose is");
    assert_says(fnc(s, 2, "predict", CHECKPOINT, "fake.fds", "--csv", "fake.fds").err, ".csv");
    assert_says(fnc(s, 2, "predict", heater, "fake.fds").err, "is not a checkpoint");
}

static void further_training_keeps_the_earlier_range(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    shell(s, 0, "sed -i 's/SPEED=3/SPEED=9/' fake.fds");
    fnc(s, 0, "run", CHECKPOINT, "fake.smv", "--steps", "1", "--out", "more");
    const char *out = fnc(s, 0, "inspect", "more/checkpoint.safetensors", "--json").out;
    assert_near(number_at(s, out, "conditions/wind speed/low"), 3, 1e-6);
    assert_near(number_at(s, out, "conditions/wind speed/high"), 9, 1e-6);
}

static void a_rollout_that_stops_being_finite_fails(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    Printed printed = fnc(s, 1, "predict", heater, "fake.fds", "--init", CHECKPOINT, "--set",
                          "growth=1e15", "--until", "100", "--json");
    assert_says(printed.err, "fake.fds: the rollout stopped being finite at 1.5 s, in frame 3");
    assert_string_equal(json_at(s, printed.out, "results/0/fer"), "null");
}

static void an_overflow_does_not_look_like_an_event_that_never_happens(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    /* The state stays finite, and so do the errors. */
    write_text(s, "steep.yaml",
               fnc_format(&s->arena,
                          "include: %s\nobserve: {steep: {now: exp(mean(skin) / 100)}}\n", heater));
    Printed printed =
        fnc(s, 1, "eval", "steep.yaml", "fake.smv", "--init", CHECKPOINT, "--set", "growth=2");
    assert_says(printed.err, "in frame 4, in steep");
    assert_says(printed.out, " failed\nmean VRMSE");
    assert_null(strstr(printed.out, " -\n"));
    /* Only the square of the error overflows. */
    printed = fnc(s, 1, "eval", heater, "fake.smv", "--init", CHECKPOINT, "--set", "growth=1e6");
    assert_says(printed.err, "the error of skin.T is not finite");
    assert_null(strstr(printed.out, " -\n"));
}

static void eval_sets_models_beside_the_data(void **state) {
    Scratch *s = *state;
    make_checkpoint(s);
    const char *table = fnc(s, 0, "run", heater, "fake.smv", "--steps", "0", "--set", "growth=1",
                            "--out", "twice", "--json")
                            .out;
    const char *data = fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--first", "4", "--json").out,
               *own = fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--json").out;
    write_text(s, "own.csv", "run, fer\r\nother,1\r\n\"fake\",0.25\r\n");
    const char *out = fnc(s, 0, "eval", CHECKPOINT, "twice/checkpoint.safetensors", "fake.smv",
                          "--production", "own.csv", "--json")
                          .out;
    assert_near(result(s, out, "fer"), result(s, own, "fer"), 0);
    assert_near(result(s, out, "fds_fer"), result(s, data, "fer"), 0);
    assert_near(result(s, out, "production_fer"), 0.25, 0);
    assert_true(number_at(s, out, "results/1/fer") > 2 * result(s, out, "fer"));
    assert_string_equal(json_at(s, out, "results/1/fields"), json_at(s, table, "errors/0/fields"));
    /* The periods are equally long here. */
    double square = 0, whole = result(s, out, "fields/skin.T/vrmse");
    for (int i = 0; i < 4; i++)
        square +=
            pow(result(s, out, fnc_format(&s->arena, "fields/skin.T/vrmse_by_period/%d", i)), 2) /
            4;
    assert_near(sqrt(square), whole, 1e-6);
    assert_near(result(s, out, "mean_vrmse"), (whole + result(s, out, "fields/air.T/vrmse")) / 2,
                1e-6);
    assert_says(fnc(s, 0, "eval", CHECKPOINT, "twice/checkpoint.safetensors", "fake.smv").out,
                "model 2\n");
}

static void production_is_read_as_spreadsheets_save_it(void **state) {
    static const char *const files[] = {
        "run,fer\rfake,0.25\r",
        "\357\273\277FER,Run\r\n,\r\n0.25,fake",
        "run;fer;\nfake;0,25;\n",
        "run,\" fer \"\n\"fake \",\" 0.25 \"\n",
        "\r\nrun;fer\r\n\r\nfake;0,25\r\n",
        "run\tstored\tfer\nfake\t\t0.25\n",
        "case,remark,fer\nother,a 2\" pipe,1\nfake,\"two,\n\"\"lines\"\"\",2.5E-01\n"};
    Scratch *s = *state;
    make_checkpoint(s);
    for (int i = 0; i < FNC_COUNT(files); i++) {
        write_text(s, "own.csv", files[i]);
        Printed printed =
            fnc(s, 0, "eval", CHECKPOINT, "fake.smv", "--production", "own.csv", "--json");
        assert_near(result(s, printed.out, "production_fer"), 0.25, 0);
        if (strstr(files[i], "remark")) assert_says(printed.err, "observes no 'remark'");
    }
}

static void eval_refuses_a_bad_table_and_a_deck(void **state) {
    static const char *const cases[][2] = {
        {"run,ferr\n", "own.csv:1: the model observes no 'ferr'"},
        {"run,fer\nfake,high\n", "own.csv:2: 'high' is not a number"},
        {"run,fer\nfake,1\nfake,2\n", "own.csv:3: is a second line"},
        {"run,fer\r\n\r\n\"a\nb\",1\r\nfake,low\r\n", "own.csv:5: 'low'"},
        {"", "own.csv:1: expected the columns' names"},
        {"run,fer,FER\n", "own.csv:1: has two columns for 'fer'"},
        {"run,fer\nfake,\"1,234\"\n", "own.csv:2: '1,234' is not a number"},
        {"run;fer;stored\nfake;0,25;20.500\n", "own.csv:2: '20.500': the numbers have both"},
        {"run,fer\nfake\n", "own.csv:2: has 1 cells"}};
    Scratch *s = *state;
    make_checkpoint(s);
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        write_text(s, "own.csv", cases[i][0]);
        assert_says(fnc(s, 1, "eval", CHECKPOINT, "fake.smv", "--production", "own.csv").err,
                    cases[i][1]);
    }
    assert_says(
        fnc(s, 2, "eval", CHECKPOINT, "fake.smv", "--production", "own.csv", "--csv", "./own.csv")
            .err,
        "would overwrite");
    assert_says(fnc(s, 1, "eval", CHECKPOINT, "fake.fds").err, "has no frames");
    assert_says(fnc(s, 1, "eval", heater, "fake.smv", "--init", CHECKPOINT, "--set", "growth=1e15",
                    "--report", "a.html")
                    .err,
                "stopped being finite");
}

static const char *page_data(Scratch *s, const char *name) {
    const char *page = read_back(s, name, NULL), *start = strstr(page, "json\">");
    assert_non_null(start);
    assert_null(strstr(page, "<b>"));
    return fnc_format(&s->arena, "%.*s", (int)strcspn(start + 6, "<"), start + 6);
}

static void reports_hold_the_fields_and_keep_text_as_text(void **state) {
    Scratch *s = *state;
    write_run(s);
    fnc(s, 0, "run", heater, "fake.smv", "--steps", "2", "--out", "made", "--report", "run.html");
    const char *data = page_data(s, "run.html");
    assert_string_equal(json_at(s, data, "charts/0/lines/0/x"), "[1, 2]");
    assert_string_equal(json_at(s, data, "notes/0"), "\"The dose is <b>assumed</b>.\"");
    assert_string_equal(json_at(s, data, "pictures/fake.smv/tracks/0/name"), "\"FDS\"");
    /* The planes go through the source's corner that is nearest the house. */
    assert_near(number_at(s, data, "pictures/fake.smv/planes/0/at"), 2, 0);
    assert_near(number_at(s, data, "pictures/fake.smv/planes/1/at"), 1, 0);
    assert_near(number_at(s, data, "pictures/fake.smv/tracks/0/fields/air.T/shots/4/high"),
                fake_gas((double[]){14, 4, 1}, 2), 1e-3);

    shell(s, 0, "cp fake.fds '<b>.fds'");
    fnc(s, 0, "predict", CHECKPOINT, "<b>.fds", "--until", "21.5", "--report", "deck.html");
    data = page_data(s, "deck.html");
    assert_near(number_at(s, data, "pictures/<b>.fds/times/15"), 21.5, 0);
    assert_near(number_at(s, data, "pictures/<b>.fds/tracks/0/fields/skin.T/shots/1/low"), 170,
                1e-4);
    assert_says(fnc(s, 2, "run", heater, "fake.smv", "--report", "fake.fds").err, ".html");
}

/* The run's own frames 0, 2 and 4, so that every value is known. */
static void export_both(Scratch *s) {
    make_checkpoint(s);
    fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--first", "4", "--every", "2", "-o", "smv");
    fnc(s, 0, "predict", CHECKPOINT, "fake.smv", "--first", "4", "--every", "2", "-o", "vtk",
        "--format", "vtkhdf");
}

static void fields_are_written_for_other_programs(void **state) {
    Scratch *s = *state;
    FncError err;
    export_both(s);
    assert_says(read_back(s, "smv/fake/fake.smv", NULL),
                "& 0 4 0 4 0 4 ! 1 0\n fake_3_1.sf\n TEMPERATURE\n air.T\n C\n");
    size_t size = 0;
    const char *slice = read_back(s, "smv/fake/fake_3_1.sf", &size);
    assert_int_equal(size, 146 + 3 * (20 + 4 * 5 * 5 * 5));
    float last = 0;
    memcpy(&last, slice + size - 8, sizeof last);
    assert_near(last, fake_gas((double[]){14, 4, 4}, 2), 0);
    assert_says(read_back(s, "smv/fake/fake_hrr.csv", NULL), "\nTime,fer,exposed,HRR,");

    assert_says(read_back(s, "smv/fake/fake_notes.txt", NULL), "assumed");

    FncH5 h5 = {.arena = &s->arena, .name = "gas", .err = &err};
    fnc_h5_open(&h5, in_scratch(s, "vtk/fake/fake_gas.vtkhdf"));
    int64_t count = fnc_h5_length(&h5, "/VTKHDF/Points", 1 << 20);
    const double *points =
        fnc_h5_get(&h5, "/VTKHDF/Points", H5T_NATIVE_DOUBLE, FNC_SHAPE(count, 3));
    const float *values =
        fnc_h5_get(&h5, "/VTKHDF/PointData/air_T", H5T_NATIVE_FLOAT, FNC_SHAPE(3 * count));
    fnc_h5_close(&h5);
    assert_true(!h5.failed && count > 0);
    for (int64_t i = 0; i < count; i++)
        assert_near(values[2 * count + i], fake_gas(points + 3 * i, 2), 0);

    assert_says(fnc(s, 1, "predict", CHECKPOINT, "fake.fds", "-o", "smv").err,
                "choose another --out");
    assert_says(fnc(s, 2, "predict", CHECKPOINT, "fake.fds", "--every", "2").err, "need --out");
}

static void fdsreader_and_vtk_read_the_fields_back(void **state) {
    Scratch *s = *state;
    if (*shell(s, 0, "python3 -c 'import fdsreader, vtkmodules' || echo absent").out) skip();
    export_both(s);
    assert_string_equal(
        shell(s, 0, "python3 '" FNC_SOURCE_DIR "/tests/runtime/cli/read_back.py' smv/fake vtk/fake")
            .err,
        "");
}

/* With the small model and run in place of the bundled model and the reader's runs. */
static void the_tutorial_can_be_followed(void **state) {
    Scratch *s = *state;
    write_run(s);
    assert_int_equal(symlink(FNC_BUILD_DIR, in_scratch(s, "build")), 0);
    shell(
        s, 0,
        fnc_format(&s->arena,
                   "mkdir models runs runs/run1 runs/run2 runs/run3; cp fake.fds house.fds;"
                   "for run in runs/*; do cp fake* $run; done; echo 'include: %s' >models/m3.yaml;"
                   "echo 'training: {steps: 2}' >>models/m3.yaml",
                   heater));
    const char *rest = read_back(s, FNC_SOURCE_DIR "/docs/tutorial.md", NULL);
    while ((rest = strstr(rest, "```sh\n"))) {
        rest += strlen("```sh\n");
        shell(s, 0, fnc_format(&s->arena, "%.*s", (int)strcspn(rest, "`"), rest));
    }
    assert_says(read_back(s, "sweep.csv", NULL), "\n\"sweep/wind-6.fds\",");
    assert_says(read_back(s, "sweep.csv", NULL), "wind speed is 6 m/s");
    assert_int_equal(count_files(s, "*.html"), 2);
    assert_int_equal(count_files(s, "fields/house/house.smv"), 1);
}

static void mistakes_in_observations_are_named(void **state) {
    static const char *const cases[][2] = {
        {"observe: {a: {units: s}}", "exactly one of"},
        {"observe: {a: {now: 1, peak: 1}}", "exactly one of"},
        {"observe: {a: {now: 'concat(dt, dt)'}}", "one channel"},
        {"observe: {a: {now: mean(next.air)}}", "cannot depend on 'parameter."},
        {"observe: {a: {now: mean(target.air)}}", "cannot depend on 'target.air'"},
        {"observe: {a: {now: 'pool(air, points)'}}", "only faces pool to points"},
        {"next: {skin: skin + run_of_wind}", "only an observation may read"},
        {"state: {air: {initial: air}}", "cannot depend on 'state.air'"}};
    Scratch *s = *state;
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        write_text(s, "bad.yaml", fnc_format(&s->arena, "include: %s\n%s\n", heater, cases[i][0]));
        assert_says(fnc(s, 1, "inspect", "bad.yaml").err, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_deck_rolls_out_with_its_own_forcing),
        SCRATCH_TEST(a_run_is_followed_up_to_its_first_frame),
        SCRATCH_TEST(a_sweep_gives_one_table_and_survives_a_bad_deck),
        SCRATCH_TEST(further_training_keeps_the_earlier_range),
        SCRATCH_TEST(a_rollout_that_stops_being_finite_fails),
        SCRATCH_TEST(a_number_that_lacks_points_says_why),
        SCRATCH_TEST(an_overflow_does_not_look_like_an_event_that_never_happens),
        SCRATCH_TEST(production_is_read_as_spreadsheets_save_it),
        SCRATCH_TEST(eval_sets_models_beside_the_data),
        SCRATCH_TEST(eval_refuses_a_bad_table_and_a_deck),
        SCRATCH_TEST(reports_hold_the_fields_and_keep_text_as_text),
        SCRATCH_TEST(fields_are_written_for_other_programs),
        SCRATCH_TEST(fdsreader_and_vtk_read_the_fields_back),
        SCRATCH_TEST(the_tutorial_can_be_followed),
        SCRATCH_TEST(mistakes_in_observations_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
