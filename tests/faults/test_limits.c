/* docs/limits.md: a file past a limit is refused for that reason, with little time and memory. */
#include "tests/runtime/cli/program.h"

#include <sys/stat.h>

#ifdef __SANITIZE_ADDRESS__ /* it reserves terabytes */
#define BOUNDS "ulimit -t 20"
#else
#define BOUNDS "ulimit -t 10; ulimit -v 1000000"
#endif

#define MODEL "include: " TINY "\n"
#define MESH "&MESH IJK=4,4,4, XB=0,4,0,4,0,4 /\n"

/* In `middle`, # stands for its number from 1, and @ for the one before. */
static const struct {
    const char *name, *start, *middle;
    int count;
    const char *end, *words;
} cases[] = {
    {"aliases.yaml", MODEL "training:\n  a0: &a0 {x: 1}\n", "  a#: &a# {x: *a@, y: *a@, z: *a@}\n",
     25, "", "over 20000 items"},
    {"deep_aliases.yaml", MODEL "training:\n  a0: &a0 1\n", "  a#: &a# {x: *a@}\n", 100, "",
     "may nest 32 deep"},
    {"long_alias.yaml", MODEL "values:\n  a: &a 1", "+1", 100000, "\n  b: [*a, *a, *a, *a, *a, *a]",
     "1048576 bytes of text"},
    {"brackets.yaml", "a: ", "[", 500000, "", "may nest 32 deep"},
    {"large.yaml", "", "\n", (1 << 20) + 1, "", "the limit is 1048576"},
    {"names.yaml", MODEL "values: {", "a#: 1, ", 9000, "}", "may define 2000 names"},
    {"name.yaml", MODEL "loss: ", "a", 201, "", "the name is too long"},
    {"list.yaml", MODEL "loss: concat(", "f(),", 200000, ")", "the list is too long"},
    {"tree.yaml", MODEL "layers:\n  f0(x): linear(x, 1)\n", "  f#(x): f@(x) + f@(x)\n", 40,
     "loss: f40(air)", "too many"},
    {"ranges.yaml", MODEL "values:\n  a[i]: b[0..10000]\n  b[i]: 1\n", "", 0, "loss: a[0..10000]",
     "too many"},
    {"stages.yaml", MODEL "training:\n  stages:\n", "    s#: {steps: 1}\n", 1100, "",
     "may have 1000 stages"},
    {"values.fds", MESH "&OBST XB=", ",", 1000000, "/\n", "over 10000 names and values"},
    {"records.fds", MESH, "&", (1 << 22) + 1, "", "4194304 records"},
    {"includes.fds", MESH, "&CATF OTHER_FILES=20*'empty' /\n", 50, "", "may have 1000 files"},
    {"surfaces.fds", MESH, "&SURF /\n", 65537, "", "may have 65536 surfaces"},
    {"meshes.fds", "&MULT ID='m', I_UPPER=99999, J_UPPER=99999 /\n&MESH MULT_ID='m' /\n", "", 0, "",
     "limit of 16384"},
    {"skipped.fds", MESH "&MULT ID='m', N_UPPER=999999, N_LOWER_SKIP=0, N_UPPER_SKIP=999999 /\n",
     "&OBST XB=1,2,1,2,1,2, MULT_ID='m' /\n", 9000, "", "skipped ones included"},
    {"meshes.smv", "", "GRID\n1 1 1\n", 16385, "", "fewer meshes"},
    {"deep.fnc", "", "[", 1000000, "", "maximum parsing depth"},
};

static void write_repeated(FILE *out, const char *text, int count) {
    for (int i = 1; i <= count; i++)
        for (const char *c = text; *c; c++)
            if (*c == '#' || *c == '@')
                fprintf(out, "%d", i - (*c == '@'));
            else
                putc_unlocked(*c, out);
}

static Printed inspect(Scratch *s, int status, const char *name) {
    return shell(
        s, status,
        fnc_format(&s->arena, BOUNDS "; exec timeout 100 '" FNC_PROGRAM "' inspect %s", name));
}

static void files_past_a_limit_are_refused(void **state) {
    Scratch *s = *state;
    write_text(s, "empty", "");
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        FncText text;
        fputs(cases[i].start, fnc_text_open(&text));
        write_repeated(text.stream, cases[i].middle, cases[i].count);
        fputs(cases[i].end, text.stream);
        close_into(s, cases[i].name, &text);
        assert_says(inspect(s, 1, cases[i].name).err, cases[i].words);
    }
}

static void a_mesh_of_triangles_is_still_described(void **state) {
    Scratch *s = *state;
    FncText text;
    fputs(MESH "&GEOM ID='hill', VERTS=", fnc_text_open(&text));
    write_repeated(text.stream, "#.5,", 30000);
    fputs("FACES=1,2,3 /\n", text.stream);
    close_into(s, "hill.fds", &text);
    assert_says(inspect(s, 0, "hill.fds").out, "'hill': solids that are not boxes");
}

static void a_pipe_is_not_waited_for(void **state) {
    Scratch *s = *state;
    write_run(s);
    assert_int_equal(unlink(in_scratch(s, "fake_2.sf")) || mkfifo(in_scratch(s, "fake_2.sf"), 0600),
                     0);
    assert_says(inspect(s, 1, "fake.smv").err, "fake_2.sf: cannot read: not a regular file");
}

static void memory_that_the_system_refuses_is_not_called_free(void **state) {
    Scratch *s = *state;
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    write_text(s, "wide.yaml",
               MODEL "settings: {width: 1024}\nvalues:\n  hidden: conv(conv(air, width), 1)\n");
    fnc(s, 0, "compile", "wide.yaml", "--target", "cpu");
    const char *said = shell(s, 1, BOUNDS "; OMP_NUM_THREADS=1 exec '" FNC_PROGRAM "' run").err;
    assert_says(said, "check ulimit -v");
    assert_says(said, "training needs at least");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(files_past_a_limit_are_refused),
        SCRATCH_TEST(a_mesh_of_triangles_is_still_described),
        SCRATCH_TEST(a_pipe_is_not_waited_for),
        SCRATCH_TEST(memory_that_the_system_refuses_is_not_called_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
