/* The variants in models/. No kernel is built; tests/peer checks their numbers. */
#include "tests/runtime/cli/program.h"

static int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++) count++;
    return count;
}

static const char *step_for_hopper(Scratch *s, const char *model) {
    return fnc(s, 0, "compile", model, "--target", "sm_90", "--program", "step", "--dump-after",
               "bf16")
        .out;
}

/* The counts are the PyTorch twin's. */
static void each_variant_has_its_size_and_passes_the_verifier(void **state) {
    Scratch *s = *state;
    const struct {
        const char *name;
        double parameters;
    } variants[] = {{"m3-literal", 11453069},     {"m3-two-layers", 11509069},
                    {"m3-wide", 12022221},        {"halo-residual", 11487725},
                    {"halo-alternate", 11487597}, {"halo-fp32", 11487725},
                    {"halo-bf16-state", 11487725}};
    for (int i = 0; i < FNC_COUNT(variants); i++) {
        const char *path = fnc_format(&s->arena, MODELS "%s.yaml", variants[i].name);
        assert_near(number_at(s, fnc(s, 0, "inspect", path, "--json").out, "parameters"),
                    variants[i].parameters, 0);
        assert_says(fnc(s, 0, "compile", path, "--emit", "cuda").out, "conv_dw of trunk");
    }
}

static void alternate_fills_half_the_halos(void **state) {
    assert_int_equal(occurrences(step_for_hopper(*state, "halo"), "{surround"), 4);
    assert_int_equal(occurrences(step_for_hopper(*state, "halo-alternate"), "{surround"), 2);
    write_text(*state, "m.yaml",
               "include: " TINY "\nvalues:\n  hidden: conv(air, 4, rim=false, outside=air)");
    assert_says(fnc(*state, 1, "inspect", "m.yaml").err, "remove 'outside'");
}

static void fp32_holds_unless_overridden(void **state) {
    assert_int_equal(occurrences(step_for_hopper(*state, "halo-fp32"), " bf16 ="), 0);
    assert_says(
        fnc(*state, 0, "compile", "halo-fp32", "--precision", "bf16", "--dump-after", "bf16").out,
        " bf16 =");
}

static void bf16_state_rounds_gas_and_wall(void **state) {
    const char *step = step_for_hopper(*state, "halo-bf16-state");
    assert_says(step, "corners x 9 f32 = round_bf16");
    assert_says(step, "faces x 4 f32 = round_bf16");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(each_variant_has_its_size_and_passes_the_verifier),
        SCRATCH_TEST(alternate_fills_half_the_halos),
        SCRATCH_TEST(fp32_holds_unless_overridden),
        SCRATCH_TEST(bf16_state_rounds_gas_and_wall),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
