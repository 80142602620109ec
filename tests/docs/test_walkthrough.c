/* Follows docs/extending.md as a reader would: saves its files and runs its commands, in order. */
#include "tests/runtime/cli/program.h"

/* Returns what a block of commands printed. A file's first line is a comment with its name. */
static const char *follow(Scratch *s, const char *language, const char *block) {
    if (fnc_same(language, "sh")) return shell(s, 0, block).out;
    if (*language) {
        const char *name = strchr(block, ' ') + 1;
        write_text(s, fnc_format(&s->arena, "%.*s", (int)strcspn(name, " \n"), name), block);
    }
    return "";
}

static void a_layer_is_added_in_ten_minutes(void **state) {
    Scratch *s = *state;
    assert_int_equal(symlink(FNC_BUILD_DIR, in_scratch(s, "build")), 0);
    const char *rest = read_back(s, FNC_SOURCE_DIR "/docs/extending.md", NULL), *out = "";
    while ((rest = strstr(rest, "\n```"))) {
        const char *language = rest + 4, *block = strchr(language, '\n') + 1;
        rest = strstr(block, "```\n");
        out = fnc_format(
            &s->arena, "%s%s", out,
            follow(s, fnc_format(&s->arena, "%.*s", (int)(block - 1 - language), language),
                   fnc_format(&s->arena, "%.*s", (int)(rest - block), block)));
    }
    assert_says(out, "first on ");
    assert_says(out, "dyt(x, start=0.5)\n    Dynamic tanh.");
    assert_says(out, "heat on ");
    assert_says(out, "kernel 0: rows on corners");
    assert_null(strstr(out, "kernel 1"));
    assert_int_equal(count_files(s, "*.so"), 0);
    const char *summary = read_back(s, "fnc-runs/heat-1/summary.json", NULL);
    assert_true(number_at(s, summary, "final_loss") < number_at(s, summary, "first_loss"));
    FncTensorFile weights =
        read_tensors(s, in_scratch(s, "fnc-runs/heat-1/checkpoint.safetensors"));
    assert_true(*tensor_in(&weights, "parameter.next.air.dyt.slope")->values != 0.5F);
}

int main(void) {
    const struct CMUnitTest tests[] = {SCRATCH_TEST(a_layer_is_added_in_ten_minutes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
