#include "runtime/fds/corner_rule.h"
#include "tests/runtime/fds/fixtures.h"

static float *corners_of(Scratch *s, const FncCornerRule *rule, const double *faces) {
    float *corners = FNC_NEW(&s->arena, float, (rule->across + 1) * (rule->down + 1));
    for (int y = 0; y <= rule->down; y++)
        for (int x = 0; x <= rule->across; x++)
            corners[y * (rule->across + 1) + x] = (float)fnc_corner_mean(rule, faces, x, y);
    return corners;
}

static void corners_are_means_of_exposed_faces(void **state) {
    FncCornerRule rule = {2, 2, (bool[]){true, true, true, false}, NULL};
    float *corners = corners_of(*state, &rule, (double[]){1, 3, 8, 99});
    assert_memory_equal(corners, ((float[]){1, 2, 3, 4.5F, 4, 3, 8, 8, 0}), 9 * sizeof(float));
}

static void any_patch_is_recovered_and_zeros_stay_zero(void **state) {
    Scratch *s = *state;
    uint64_t draws = 0;
    for (int trial = 0; trial < 200; trial++) {
        FncCornerRule rule = {.across = 1 + draw(&draws, 24)};
        rule.down = 1 + draw(&draws, 24);
        int count = rule.across * rule.down;
        bool *exposed = FNC_NEW(&s->arena, bool, count);
        double *faces = FNC_NEW(&s->arena, double, count);
        double *found = FNC_NEW(&s->arena, double, count);
        for (int i = 0; i < count; i++) {
            exposed[i] = draw(&draws, 8) >= trial % 8;
            faces[i] = exposed[i] && draw(&draws, 3) ? 1 + draw(&draws, 1000) / 1.001 : 0;
        }
        rule.exposed = exposed;
        assert_true(fnc_corner_rule_factor(&s->arena, &rule));
        assert_near(fnc_corner_rule_invert(&rule, corners_of(s, &rule, faces), found), 0, 1e-6);
        for (int i = 0; i < count; i++) assert_near(found[i], faces[i], faces[i] ? 5e-3 : 0);
    }
}

static void impossible_corners_show_as_a_miss(void **state) {
    Scratch *s = *state;
    FncCornerRule rule = {1, 1, (bool[]){true}, NULL};
    double face = 0;
    assert_true(fnc_corner_rule_factor(&s->arena, &rule));
    assert_near(fnc_corner_rule_invert(&rule, (float[]){0, 0, 0, 4}, &face), 0.75, 1e-12);
    assert_false(fnc_corner_rule_factor(&s->arena, &(FncCornerRule){.across = 999, .down = 999}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(corners_are_means_of_exposed_faces),
        SCRATCH_TEST(any_patch_is_recovered_and_zeros_stay_zero),
        SCRATCH_TEST(impossible_corners_show_as_a_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
