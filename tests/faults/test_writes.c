/* Fails each write of a command in turn. The command must say so or get over it, and what was
 * stored before must stay whole. */
#include "codegen/toolchain.h"
#include "tests/runtime/train/runs.h"

#include <limits.h>

typedef struct {
    int number;   /* of the write, from 1 */
    bool lasting; /* all later ones fail too */
} Fault;

typedef struct {
    bool struck; /* the command got as far as the failing write */
    bool good;
    const char *said;
} Outcome;

/* A write that the command got over is tried again with a disk that stays full. 0: no more. */
static Fault next_fault(Fault fault, Outcome outcome) {
    if (!outcome.struck) return (Fault){};
    return outcome.good && !fault.lasting ? (Fault){fault.number, true}
                                          : (Fault){fault.number + 1, false};
}

/* The kernel compiler serves to build the library. */
static void prepare(Scratch *s) {
    FncUnit unit = {.source = read_back(s, FNC_SOURCE_DIR "/tests/faults/failing_disk.c", NULL)};
    FncError err;
    if (!fnc_build_units(&s->arena, (FncTarget){FNC_CPU, 0}, &unit, 1, &err))
        fail_msg("%s", err.text);
    assert_int_equal(symlink(unit.path, in_scratch(s, "disk.so")), 0);
    write_run(s);
    write_text(s, "m.yaml",
               DRIFT "loss: (next.x - target.x)^2\ntraining: {steps: 2, window: 1, save_seconds: "
                     "0, log_every: 1}\n");
}

static Outcome run_failing(Scratch *s, Fault fault, const char *arguments) {
    /* HDF5 does not free a file that it could not close. */
    const char *command =
        fnc_format(&s->arena,
                   "FAIL_FROM=%d FAIL_TO=%d LD_PRELOAD=./disk.so "
                   "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 exec '" FNC_PROGRAM "' %s",
                   fault.number, fault.lasting ? INT_MAX : fault.number, arguments);
    int status = -1;
    waitpid(start_program(s, (const char *[]){"/bin/sh", "-c", command, NULL}), &status, 0);
    const char *said = read_back(s, ".err", NULL);
    bool explained = WIFEXITED(status) && WEXITSTATUS(status) == 1 && strstr(said, ": cannot ") &&
                     strstr(said, "No space left on device");
    if ((status && !explained) || strstr(said, "Sanitizer") || count_files(s, "*.partial") ||
        count_files(s, "*/*.partial") || count_files(s, "*/*/*.partial"))
        fail_msg("%s\nhas the wait status %#x, or left a draft:\n%s", command, status, said);
    return (Outcome){strstr(said, "(the disk failed)"), !status, said};
}

static bool same_bytes(Scratch *s, const char *a, const char *b) {
    size_t size = 0, other_size = 0;
    const char *bytes = read_back(s, a, &size), *other = read_back(s, b, &other_size);
    return size == other_size && !memcmp(bytes, other, size);
}

/* `output` starts as the file `old`, and must end as that or, on success, as `new`. */
static void replace_failing(Scratch *s, const char *arguments, const char *output, const char *old,
                            const char *new, int fewest_failures) {
    size_t size = 0;
    const char *before = read_back(s, old, &size);
    int failures = 0;
    for (Fault fault = {1, false}; fault.number;) {
        write_bytes(s, output, before, size);
        Outcome outcome = run_failing(s, fault, arguments);
        if (!same_bytes(s, output, outcome.good ? new : old))
            fail_msg("after write %d failed, %s is not whole:\n%s", fault.number, output,
                     outcome.said);
        failures += !outcome.good;
        fault = next_fault(fault, outcome);
    }
    assert_in_range(failures, fewest_failures, INT_MAX);
}

static void prep_keeps_the_old_file(void **state) {
    Scratch *s = *state;
    prepare(s);
    fnc(s, 0, "prep", ".", "--last", "0", "-o", "old.h5");
    fnc(s, 0, "prep", ".", "--last", "1", "-o", "new.h5");
    replace_failing(s, "prep . --last 1 -o out.h5", "out.h5", "old.h5", "new.h5", 20);
}

static void compile_keeps_the_old_file(void **state) {
    Scratch *s = *state;
    prepare(s);
    write_text(s, "old.fnc", "from before");
    fnc(s, 0, "compile", "m.yaml", "--target", "cpu", "-o", "new.fnc");
    replace_failing(s, "compile m.yaml --target cpu", "m.fnc", "old.fnc", "new.fnc", 4);
}

/* Each turn lacks one kernel. A read-only cache is the case in which the first write fails. */
static void compile_leaves_a_sound_cache(void **state) {
    Scratch *s = *state;
    prepare(s);
    const char *usual = getenv("XDG_CACHE_HOME"), *arguments = "compile m.yaml --target cpu --json";
    usual = fnc_format(&s->arena, "%s", usual ? usual : "");
    setenv("XDG_CACHE_HOME", in_scratch(s, "cache"), 1);
    assert_says(run_failing(s, (Fault){1, true}, arguments).said, "set XDG_CACHE_HOME");
    assert_true(run_failing(s, (Fault){INT_MAX, true}, arguments).good);
    /* A cache that has everything is only read, so the first write is the model's. */
    assert_says(run_failing(s, (Fault){1, true}, arguments).said, "m.fnc: cannot write");
    int n = 0;
    for (Outcome outcome = {.said = ""}; !strstr(outcome.said, "m.fnc: cannot write");) {
        shell(s, 0, "set -- $(ls -S -r cache/fnc/*.so); rm -f $1.receipt");
        outcome = run_failing(s, (Fault){++n, true}, arguments);
        assert_false(outcome.good);
        if (!strstr(outcome.said, "m.fnc")) assert_says(outcome.said, "set XDG_CACHE_HOME");
    }
    assert_in_range(n, 8, INT_MAX);
    assert_near(
        number_at(s, fnc(s, 0, "run", "m.yaml", ".", "--target", "cpu", "--json").out, "steps"), 2,
        0);
    setenv("XDG_CACHE_HOME", usual, 1);
}

static void training_resumes_after_any_failed_write(void **state) {
    Scratch *s = *state;
    prepare(s);
    fnc(s, 0, "run", "m.yaml", ".", "--target", "cpu", "--out", "whole");
    int resumed = 0;
    for (Fault fault = {1, false}; fault.number;) {
        const char *folder = fnc_format(&s->arena, "%d-%d", fault.number, fault.lasting);
        Outcome outcome = run_failing(
            s, fault, fnc_format(&s->arena, "run m.yaml . --target cpu --out %s", folder));
        fault = next_fault(fault, outcome);
        /* Once the first checkpoint is there, no later failure may lose it. */
        if (!outcome.good && !resumed && access(checkpoint_in(s, folder), F_OK)) continue;
        if (!outcome.good) fnc(s, 0, "run", "--resume", folder, "--target", "cpu"), resumed++;
        assert_same_file(s, "whole", folder, "checkpoint.safetensors");
        assert_same_file(s, "whole", folder, "metrics.jsonl");
    }
    assert_in_range(resumed, 4, INT_MAX);
}

static void output_that_is_lost_is_an_error(void **state) {
    Scratch *s = *state;
    static const char *const commands[] = {"compile m3 --emit ir",
                                           "compile m3 --emit c",
                                           "layers",
                                           "layers --json",
                                           "run --help",
                                           "--help",
                                           "--version"};
    for (int i = 0; i < FNC_COUNT(commands); i++)
        assert_says(
            shell(s, 1, fnc_format(&s->arena, "exec '" FNC_PROGRAM "' %s >/dev/full", commands[i]))
                .err,
            "cannot write to standard output");
}

static void a_run_folder_that_cannot_be_made_names_the_cause(void **state) {
    Scratch *s = *state;
    prepare(s);
    fnc(s, 0, "compile", "m.yaml", "--target", "cpu");
    shell(s, 0, "mkdir fnc-runs");
    assert_says(run_failing(s, (Fault){1, true}, "run m.fnc .").said,
                "fnc-runs/m-1: cannot make the folder: No space left on device");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(prep_keeps_the_old_file),
        SCRATCH_TEST(compile_keeps_the_old_file),
        SCRATCH_TEST(compile_leaves_a_sound_cache),
        SCRATCH_TEST(training_resumes_after_any_failed_write),
        SCRATCH_TEST(output_that_is_lost_is_an_error),
        SCRATCH_TEST(a_run_folder_that_cannot_be_made_names_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
