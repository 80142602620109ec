/* The commands' JSON keys, exit statuses and files. Training itself is in runtime/train. */
#include "tests/runtime/cli/program.h"

#include <sys/resource.h>

#define STORED FNC_SOURCE_DIR "/tests/runtime/cli/stored/"
static const char stored_model[] = STORED "tiny-1.fnc",
                  stored_checkpoint[] = STORED "tiny-1.safetensors";

static void every_command_has_help(void **state) {
    Scratch *s = *state;
    const char *names[] = {"compile", "run",    "prep",    "bench", "check",
                           "inspect", "layers", "predict", "eval",  "doctor"};
    const char *overview = fnc(s, 0, "--help").out;
    for (int i = 0; i < FNC_COUNT(names); i++) {
        const char *help = fnc(s, 0, names[i], "--help").out;
        assert_says(overview, names[i]);
        assert_says(help, fnc_format(&s->arena, "Example:\n  fnc %s ", names[i]));
        assert_says(help, "--json");
    }
    assert_says(fnc(s, 0, "--version").out, "fnc 0.");
}

static void words_are_completed(void **state) {
    Scratch *s = *state;
    assert_string_equal(fnc(s, 0, "--complete", "pre").out, "predict\nprep\n");
    assert_string_equal(fnc(s, 0, "--complete", "prep", "--j").out, "--jobs\n--json\n");
    assert_string_equal(fnc(s, 0, "--complete", "compile", "--j").out, "--json\n");
    assert_string_equal(fnc(s, 0, "--complete", "run", "--precision", "").out, "bf16\nfp32\n");
    assert_string_equal(fnc(s, 0, "--complete", "compile", "--json", "m3-w").out, "m3-wide\n");
    /* With nothing offered, the shell offers files. */
    assert_string_equal(fnc(s, 0, "--complete", "compile", "-o", "m3-w").out, "");
    assert_string_equal(fnc(s, 0, "--complete", "prep", "m3-w").out, "");
    write_text(s, "m3-work.yaml", "");
    assert_string_equal(fnc(s, 0, "--complete", "compile", "m3-w").out, "");
    assert_string_equal(fnc(s, 0, "--complete", "nonsense", "-").out, "");
    assert_string_equal(fnc(s, 0, "--complete").out, "");
}

static void bad_usage_exits_with_2(void **state) {
    Scratch *s = *state;
    assert_says(fnc(s, 2, NULL).err, "Usage");
    assert_says(fnc(s, 2, "complie").err, "did you mean 'compile'?");
    assert_says(fnc(s, 2, "compile").err, "expected MODEL.yaml");
    assert_says(fnc(s, 2, "compile", tiny, "-o", "tiny.yaml").err, "must end in .fnc");
    assert_says(fnc(s, 2, "compile", tiny, "--set", "width").err, "NAME=VALUE");
    assert_says(fnc(s, 2, "compile", tiny, "--disable", "fuze").err, "did you mean 'fuse'?");
    assert_says(fnc(s, 2, "compile", tiny, "--dump-after", "bf").err, "unknown pass");
    assert_says(fnc(s, 2, "compile", tiny, "--program", "step").err, "needs --emit");
    assert_says(fnc(s, 2, "compile", tiny, "--precision", "fp16").err, "bf16|fp32");
    assert_says(fnc(s, 2, "run", "--stpes", "3").err, "did you mean '--steps'?");
    assert_says(fnc(s, 2, "run", "--steps").err, "needs a value");
    assert_says(fnc(s, 2, "run", "--steps", "2.5").err, "whole number");
    assert_says(fnc(s, 2, "run", "-xy").err, "unknown option '-x'");
    assert_says(fnc(s, 2, "run", "--json=1").err, "takes no value");
    assert_says(fnc(s, 2, "run", tiny, tiny).err, "name one model, first");
    assert_says(fnc(s, 2, "run", stored_model, "--set", "width=8").err, "already compiled");
    assert_says(fnc(s, 2, "prep", ".", "--first", "3", "--last", "2").err, "comes before");
    assert_int_equal(count_files(s, "*"), 0);
}

static void a_bad_model_exits_with_1_and_writes_nothing(void **state) {
    Scratch *s = *state;
    write_text(s, "bad.yaml", "include: " TINY "\nvalues:\n  hidden: cnov(air, 4)\n");
    write_text(s, "bad.fnc", "from before");
    Printed printed = fnc(s, 1, "compile", "bad.yaml", "--json");
    assert_string_equal(printed.err, "bad.yaml:3:11: unknown layer 'cnov'; did you mean 'conv'?\n");
    assert_says(json_at(s, printed.out, "error"), "bad.yaml:3:11");
    write_text(s, "bad.yaml", "include: " TINY "\ntraining:\n  step: 4\n");
    assert_says(fnc(s, 1, "inspect", "bad.yaml").err,
                "bad.yaml:3:3: unknown training entry 'step'; did you mean 'steps'?");
    assert_says(fnc(s, 1, "compile", "gone.yaml").err, "gone.yaml: cannot read");
    assert_says(fnc(s, 1, "run").err, "no model has been compiled in this folder");
    assert_string_equal(read_back(s, "bad.fnc", NULL), "from before");
    assert_int_equal(count_files(s, "*"), 2);
}

static void compile_then_run_needs_no_arguments(void **state) {
    Scratch *s = *state;
    const char *out = fnc(s, 0, "compile", tiny, "--json").out;
    assert_near(number_at(s, out, "parameters"), 27 * 4 + 4 + 2 + 4 + 1 + 1, 0);
    assert_true(number_at(s, out, "kernels") > 0);
    assert_int_equal(count_files(s, "tiny.fnc"), 1);

    Printed printed = fnc(s, 0, "run", "--steps", "4", "--json");
    assert_says(printed.err, "bundled sample");
    assert_true(number_at(s, printed.out, "final_loss") < number_at(s, printed.out, "first_loss"));
    assert_near(number_at(s, printed.out, "kernels_built"), 0, 0);
    assert_string_equal(json_at(s, printed.out, "checkpoint"),
                        "\"fnc-runs/tiny-1/checkpoint.safetensors\"");
    assert_says(printed.out, read_back(s, "fnc-runs/tiny-1/summary.json", NULL));
    assert_int_equal(count_files(s, "fnc-runs/tiny-1/*"), 5);
    /* A brief run has its own peak rate, and no pushforward, which would halve this. */
    const char *last = strrchr(read_back(s, "fnc-runs/tiny-1/metrics.jsonl", NULL), '{');
    assert_near(number_at(s, last, "rate"), 0.03 * 0.02, 1e-12);
}

static void a_model_may_end_in_capitals(void **state) {
    Scratch *s = *state;
    write_text(s, "MODEL.YAML", "include: " TINY);
    assert_says(fnc(s, 0, "inspect", "MODEL.YAML").out, "air.T");
}

static void compile_prints_programs(void **state) {
    Scratch *s = *state;
    assert_says(fnc(s, 0, "compile", tiny, "--emit", "ir").out, "\"parameter.hidden.conv.weight\"");
    const char *drawing = fnc(s, 0, "compile", tiny, "--emit", "dot").out;
    assert_says(drawing, "[label=\"hidden\\nsurround, conv\\ntiny.yaml:24\\n\"");
    assert_says(drawing, "[label=\"corners x 4\\n\"]");
    assert_says(fnc(s, 0, "compile", tiny, "--emit", "dot", "--program", "step").out,
                ": hidden\\nconv\\n");
    assert_says(fnc(s, 0, "compile", tiny, "--emit", "c").out, "conv of hidden, " TINY ":24\n");
    assert_says(fnc(s, 0, "compile", tiny, "--emit", "c").out, "#include");
    assert_says(fnc(s, 0, "compile", tiny, "--emit", "cuda").out, "#include");
    assert_says(fnc(s, 0, "compile", tiny, "--dump-after", "autodiff").out, "\"gradient.");
    assert_says(fnc(s, 0, "compile", tiny, "--dump-after", "simplify").out,
                "\n\nAfter simplify again:\n%0: ");
    assert_int_equal(count_files(s, "*"), 0);
}

static void prepared_data_trains_as_its_run_does(void **state) {
    Scratch *s = *state;
    write_run(s);
    const char *out = fnc(s, 0, "prep", ".", "-o", "data/fake.h5", "--json").out;
    assert_near(number_at(s, out, "results/0/frames"), 5, 0);
    fnc(s, 0, "run", tiny, ".", "--out", "a");
    out = fnc(s, 0, "run", tiny, "data/fake.h5", "--validate", ".", "--out", "b").out;
    assert_says(out, "Errors on ., in");
    assert_string_equal(read_back(s, "a/metrics.jsonl", NULL),
                        read_back(s, "b/metrics.jsonl", NULL));
    assert_says(fnc(s, 1, "run", tiny, ".", "--out", "a").err, "a: already holds a checkpoint");
}

static void bench_and_inspect_have_their_keys(void **state) {
    Scratch *s = *state;
    write_text(s, "box.fds", "&MESH IJK=4,4,4, XB=0,4,0,4,0,4 /\n&OBST XB=1,2,1,2,1,2 /\n");
    const char *out = fnc(s, 0, "bench", tiny, "--deck", "box.fds", "--json").out;
    assert_string_equal(json_at(s, out, "results/0/model"), "\"tiny\"");
    assert_string_equal(json_at(s, out, "results/0/deck"), "\"box.fds\"");
    assert_near(number_at(s, out, "results/0/corners"), 125, 0);
    assert_true(number_at(s, out, "results/0/window_ms") > 0);
    assert_true(number_at(s, out, "results/0/step_ms") > 0);
    assert_true(number_at(s, out, "results/0/peak_bytes") > 0);

    out = fnc(s, 0, "inspect", "box.fds", "--json").out;
    assert_near(number_at(s, out, "meshes"), 1, 0);
    assert_near(number_at(s, out, "cells"), 64, 0);
    assert_near(number_at(s, out, "faces"), 6, 0);
    assert_true(number_at(s, out, "corners") >= 125);
    assert_string_equal(json_at(s, out, "supported"), "true");
    write_text(s, "flat.fds", "&MESH IJK=4,4,8, XB=0,4,0,4,0,4 /\n");
    out = fnc(s, 0, "inspect", "flat.fds", "--json").out;
    assert_string_equal(json_at(s, out, "supported"), "false");
    assert_says(json_at(s, out, "reason"), "cub");
}

static void missing_and_cut_files_are_named(void **state) {
    Scratch *s = *state;
    write_run(s);
    fnc(s, 0, "prep", ".", "-o", "fake.h5");
    const char *files[][2] = {
        {"fake.h5", "cut.h5"}, {stored_model, "cut.fnc"}, {stored_checkpoint, "cut.safetensors"}};
    for (int i = 0; i < FNC_COUNT(files); i++) {
        size_t size = 0;
        const char *bytes = read_back(s, files[i][0], &size), *cut = files[i][1];
        size_t kept[] = {0, 5, size / 2, size - 1};
        for (int k = -1; k < FNC_COUNT(kept); k++) {
            if (k >= 0) write_bytes(s, cut, bytes, kept[k]);
            assert_says(fnc(s, 1, "inspect", cut).err, cut);
            assert_says(fnc(s, 1, "run", i ? cut : tiny, i ? "fake.h5" : cut).err, cut);
        }
    }
    assert_says(fnc(s, 1, "run", tiny, ".", "--init", "cut.safetensors").err, "cut.safetensors");
    assert_int_equal(truncate(in_scratch(s, "fake_2.sf"), 2000), 0);
    assert_says(fnc(s, 1, "run", tiny, ".").err, "fake_2.sf");
    assert_says(fnc(s, 1, "prep", ".", "-o", "new.h5").err, "fake_2.sf");
    assert_int_equal(count_files(s, "fnc-runs") + count_files(s, "new*"), 0);
}

static void what_a_run_lacks_names_both_files(void **state) {
    Scratch *s = *state;
    write_run(s);
    write_text(s, "m.yaml", "include: " TINY "\nstate: {air: {fields: {T: {data: TEMPRATURE}}}}");
    const char *err = fnc(s, 1, "run", "m.yaml", "fake.smv").err;
    assert_says(err, "fake.smv: has no 'TEMPRATURE'");
    assert_says(err, "m.yaml:2:24: note");
    write_text(
        s, "m.yaml",
        "include: " TINY
        "\nstate: {air: {fields: {T: {data: HRRPUV}}}, skin: {fields: {T: {data: BURNING RATE}}}}");
    assert_says(fnc(s, 1, "run", "m.yaml", "fake.smv").err,
                "QUANTITY='HRRPUV' /\n&BNDF QUANTITY='BURNING RATE' /\nm.yaml:2");
    write_text(s, "m.yaml", "include: " TINY "\nvalues:\n  open: scene('phy', corners) > 0");
    assert_says(fnc(s, 1, "run", "m.yaml", ".").err, "did you mean 'phi'?\nm.yaml:3:9: note");
    assert_says(fnc(s, 1, "run", tiny, "fake.fds").err, "fake.fds: has no frames");
}

static void a_failed_write_leaves_nothing(void **state) {
    Scratch *s = *state;
    write_run(s);
    fnc(s, 0, "compile", tiny, "--target", "cpu", "-o", "models/first.fnc");
    struct rlimit usual, small;
    getrlimit(RLIMIT_FSIZE, &usual);
    small = (struct rlimit){4096, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    Printed compiling = fnc(s, 1, "compile", tiny, "--target", "cpu"),
            running = fnc(s, 1, "run", ".");
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_says(compiling.err, "tiny.fnc: cannot write");
    assert_says(running.err, "checkpoint.safetensors: cannot write");
    assert_int_equal(count_files(s, "tiny*") + count_files(s, "fnc-runs/*/checkpoint*"), 0);
}

/* The files in stored/ are of format version 1. They must stay readable as they are. */
static void version_1_files_are_read(void **state) {
    Scratch *s = *state;
    write_run(s);
    const char *out = fnc(s, 0, "inspect", stored_checkpoint, "--json").out;
    assert_near(number_at(s, out, "step"), 12, 0);
    assert_string_equal(json_at(s, out, "fields"), "[\"air.T\", \"skin.T\"]");
    out = fnc(s, 0, "run", stored_checkpoint, ".", "--steps", "0", "--target", "cpu", "--json").out;
    double loss = number_at(s, out, "first_loss");
    assert_near(loss, 0.267045, 1e-5);
    out = fnc(s, 0, "run", stored_model, ".", "--init", stored_checkpoint, "--steps", "0",
              "--target", "cpu", "--json")
              .out;
    assert_near(number_at(s, out, "first_loss"), loss, 0);
    shell(s, 0, "mkdir old; cp '" STORED "tiny-1.safetensors' old/checkpoint.safetensors");
    out = fnc(s, 0, "run", ".", "--resume", "old", "--target", "cpu", "--json").out;
    assert_near(number_at(s, out, "final_loss"), loss, 0);
}

static void assert_edit_refused(Scratch *s, const char *old, const char *new, const char *words) {
    const char *text = read_back(s, stored_model, NULL), *at = strstr(text, old);
    assert_non_null(at);
    write_text(s, "edited.fnc",
               fnc_format(&s->arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old)));
    const char *err = fnc(s, 1, "run", "edited.fnc").err;
    assert_says(err, "edited.fnc");
    assert_says(err, words);
}

static void newer_and_damaged_files_are_refused(void **state) {
    Scratch *s = *state;
    assert_edit_refused(s, "\"version\": 1", "\"version\": 2",
                        "of version 2, and this fnc reads version 1; upgrade fnc");
    assert_edit_refused(s, "\"version\": 1", "\"edition\": 1", "is not a compiled model");
    assert_edit_refused(s, "\"precision\": null", "\"precision\": \"fp8\"", "is damaged");
    assert_edit_refused(s, "= tanh", "= tan", "is damaged");
    assert_edit_refused(s, "\"skin\": [", "\"hide\": [", "is damaged");

    FncTensorFile file = read_tensors(s, stored_checkpoint);
    FNC_EACH(note, file.notes)
        if (fnc_same(note->key, "fnc.checkpoint")) note->text = "2";
    write_tensors(s, "new.safetensors", &file);
    assert_says(fnc(s, 1, "inspect", "new.safetensors").err,
                "new.safetensors: is a checkpoint of version 2, and this fnc reads version 1; "
                "upgrade fnc");

    shell(s, 0,
          "LC_ALL=C sed 's/\"F32\"/\"F99\"/' new.safetensors >type.safetensors\n"
          "{ head -c -4 new.safetensors; printf more; } >sum.safetensors");
    assert_says(fnc(s, 1, "inspect", "type.safetensors").err, "upgrade fnc");
    assert_says(fnc(s, 1, "inspect", "sum.safetensors").err, "upgrade fnc");
}

static void a_bundled_name_is_described_or_explained(void **state) {
    Scratch *s = *state;
    assert_string_equal(json_at(s, fnc(s, 0, "inspect", "m3", "--json").out, "kind"), "\"model\"");
    assert_says(fnc(s, 1, "run", "m3").err, "run fnc compile m3 and leave the name out");
    shell(s, 0, "mkdir m3");
    assert_says(fnc(s, 1, "inspect", "m3").err, "not an FDS run");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_command_has_help),
        SCRATCH_TEST(words_are_completed),
        SCRATCH_TEST(bad_usage_exits_with_2),
        SCRATCH_TEST(a_bad_model_exits_with_1_and_writes_nothing),
        SCRATCH_TEST(compile_then_run_needs_no_arguments),
        SCRATCH_TEST(a_model_may_end_in_capitals),
        SCRATCH_TEST(compile_prints_programs),
        SCRATCH_TEST(prepared_data_trains_as_its_run_does),
        SCRATCH_TEST(bench_and_inspect_have_their_keys),
        SCRATCH_TEST(missing_and_cut_files_are_named),
        SCRATCH_TEST(what_a_run_lacks_names_both_files),
        SCRATCH_TEST(a_failed_write_leaves_nothing),
        SCRATCH_TEST(version_1_files_are_read),
        SCRATCH_TEST(newer_and_damaged_files_are_refused),
        SCRATCH_TEST(a_bundled_name_is_described_or_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
