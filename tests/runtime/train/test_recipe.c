#include "runtime/train/recipe.h"
#include "tests/ir/front/models.h"

static FncRecipe recipe_of(Scratch *s, const char *text) {
    FncModel model = model_over(s, "base.yaml", text, NULL);
    FncRecipe recipe;
    FncError err;
    if (!fnc_read_recipe(&model, &recipe, &err)) fail_msg("%s", err.text);
    return recipe;
}

static void the_rate_warms_up_then_follows_a_cosine(void **state) {
    FncRecipe recipe = recipe_of(*state, "training: {steps: 1001, rate: 2, final_rate: 0.1}");
    assert_near(fnc_rate_at(&recipe, 0), 0.02, 1e-12);
    assert_near(fnc_rate_at(&recipe, 49), 1, 1e-12);
    assert_near(fnc_rate_at(&recipe, 99), 2, 1e-12);
    assert_near(fnc_rate_at(&recipe, 100), 2, 1e-12);
    assert_near(fnc_rate_at(&recipe, 400), 0.2 + 1.8 * 0.75, 1e-12);
    assert_near(fnc_rate_at(&recipe, 550), 1.1, 1e-12);
    assert_near(fnc_rate_at(&recipe, 1000), 0.2, 1e-12);
}

static void a_short_run_warms_up_for_a_quarter(void **state) {
    FncRecipe recipe = recipe_of(*state, "training: {steps: 24, rate: 6}");
    assert_near(fnc_rate_at(&recipe, 0), 1, 1e-12);
    assert_near(fnc_rate_at(&recipe, 5), 6, 1e-12);
    assert_near(fnc_rate_at(&recipe, 23), 0.12, 1e-12);
    recipe.steps = 1;
    assert_near(fnc_rate_at(&recipe, 0), 6, 1e-12);
}

static void entries_are_checked(void **state) {
    const char *cases[][2] = {{"training: {warmpu: 1}", ":2:12: unknown training entry"},
                              {"training: {window: 0}", "a whole number from 1 to 64"},
                              {"training: {steps: 2.5}", "'steps' is 2.5"},
                              {"training: {beta1: 1}", "'beta1' is 1"},
                              {"training: {pushforward_after: 30000}", "from 0 to 1"}};
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        FncModel model = model_over(*state, "base.yaml", cases[i][0], NULL);
        FncRecipe recipe;
        FncError err;
        assert_false(fnc_read_recipe(&model, &recipe, &err));
        assert_says(err.text, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_rate_warms_up_then_follows_a_cosine),
        SCRATCH_TEST(a_short_run_warms_up_for_a_quarter),
        SCRATCH_TEST(entries_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
