/* What fnc bench counts, writes and refuses. No test depends on how long anything takes. */
#include "tests/runtime/cli/program.h"

static const char median[] = FNC_SOURCE_DIR "/tests/decks/median.fds";

/* Runs fnc, which must succeed, with NAME=VALUE in its environment. */
#define fnc_with(s, setting, ...)                                                                  \
    run_program(s, 0, (const char *[]){"/usr/bin/env", setting, FNC_PROGRAM, __VA_ARGS__, NULL})

static void write_decks(Scratch *s) {
    write_text(s, "one.fds", "&MESH IJK=4,4,4, XB=0,4,0,4,0,4 /\n&OBST XB=1,2,1,2,1,2 /\n");
    write_text(s, "two.fds",
               "&MESH IJK=16,16,16, XB=0,4,0,4,0,4 /\n&MESH IJK=4,4,4, XB=4,8,0,4,0,4 /\n");
}

/* The sum of `key` over the entries of a list whose `by` is `name`, or over all with no name. */
static double sum_of(Scratch *s, const char *text, const char *path, const char *key,
                     const char *by, const char *name) {
    json_t *list = json_loads(json_at(s, text, path), 0, NULL);
    double sum = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        if (!name || fnc_same(json_string_value(json_object_get(entry, by)), name))
            sum += json_number_value(json_object_get(entry, key));
    }
    json_decref(list);
    return sum;
}

static void the_breakdown_adds_up(void **state) {
    Scratch *s = *state;
    write_decks(s);
    const char *out =
        fnc(s, 0, "bench", tiny, "--deck", "one.fds", "--target", "cpu", "--profile", "--json").out;
    double conv = 2.0 * FNC_TILE_ROWS * 27 * 4, linear = 2.0 * FNC_TILE_ROWS * 4;
    assert_near(sum_of(s, out, "results/0/step_by_kind", "flops", "name", "tile conv"), conv, 0);
    assert_near(sum_of(s, out, "results/0/step_by_layer", "flops", "name", "hidden"), conv, 0);
    assert_near(sum_of(s, out, "results/0/step_by_layer", "flops", NULL, NULL), conv + linear, 0);
    assert_near(sum_of(s, out, "results/0/step_by_kind", "kernels", "name", "halo"), 1, 0);
    assert_near(sum_of(s, out, "results/0/window_by_kind", "flops", "name", "tile conv dw"),
                2 * conv, 0);
    assert_near(sum_of(s, out, "results/0/window_by_kind", "kernels", "name", "optimizer"), 1, 0);
    for (int i = 0; i < 4; i++) {
        const char *key = i % 2 ? "ms" : "bytes";
        double total = sum_of(s, out, "results/0/step_kernels", key, NULL, NULL);
        assert_true(total > 0);
        assert_near(sum_of(s, out, i < 2 ? "results/0/step_by_kind" : "results/0/step_by_layer",
                           key, NULL, NULL),
                    total, 1e-7 * total);
    }
    assert_true(number_at(s, out, "results/0/step_range_ms/0") <=
                number_at(s, out, "results/0/step_ms"));
    assert_true(number_at(s, out, "results/0/step_range_ms/1") >=
                number_at(s, out, "results/0/step_ms"));
    assert_string_equal(json_at(s, out, "results/0/limit_gb_per_s"), "null");
    out = fnc(s, 0, "bench", tiny, "--deck", "one.fds", "--target", "cpu").out;
    assert_says(out, "Limits: TFLOP/s unknown");
    assert_says(out, "window, by layer");
}

static void each_pair_has_its_own_peak(void **state) {
    Scratch *s = *state;
    write_decks(s);
    write_text(s, "again.yaml", "include: " TINY);
    const char *alone = fnc(s, 0, "bench", tiny, "--deck", "one.fds", "--json").out;
    const char *out =
        fnc(s, 0, "bench", tiny, "again.yaml", "--deck", "two.fds", "one.fds", "--json").out;
    assert_string_equal(json_at(s, out, "results/3/model"), "\"again\"");
    assert_string_equal(json_at(s, out, "results/3/deck"), "\"one.fds\"");
    assert_near(number_at(s, out, "results/3/peak_bytes"),
                number_at(s, alone, "results/0/peak_bytes"), 0);

    const char *shared =
        fnc(s, 0, "bench", tiny, "again.yaml", "--deck", "two.fds", "one.fds", "--quick", "--json")
            .out;
    assert_string_equal(json_at(s, shared, "results/3/peak_bytes"), "null");
    assert_near(number_at(s, shared, "results/3/corners"), 125, 0);
    assert_true(number_at(s, shared, "results/3/window_ms") > 0);
}

/* In a cache of its own, where the kernels of one scene are all that there is. */
static void a_new_scene_compiles_nothing(void **state) {
    Scratch *s = *state;
    write_decks(s);
    const char *cache = fnc_format(&s->arena, "XDG_CACHE_HOME=%s", s->folder);
    const char *decks[] = {"one.fds", "two.fds", MODELS "check.fds"};
    int first = 0;
    for (int i = 0; i < FNC_COUNT(decks); i++) {
        fnc_with(s, cache, "bench", tiny, "--deck", decks[i]);
        if (!i) first = count_files(s, "fnc/*");
        assert_true(first > 0);
        assert_int_equal(count_files(s, "fnc/*"), first);
    }
}

static void names_in_the_plot_stay_text(void **state) {
    Scratch *s = *state;
    write_decks(s);
    assert_int_equal(rename(in_scratch(s, "two.fds"), in_scratch(s, "\xff\x01.fds")), 0);
    write_text(s, "<b>é&.yaml", "include: " TINY);
    fnc(s, 0, "bench", "<b>é&.yaml", "--deck", "one.fds", "\xff\x01.fds", "--plot", "new/plot.svg");
    const char *svg = read_back(s, "new/plot.svg", NULL);
    assert_says(svg, ">&#60;b&#62;é&#38;</text>");
    assert_says(svg, ">?\?.fds</text>");
    assert_null(strstr(svg, "nan"));
    assert_true(fnc_after(svg, "<svg ") && fnc_ends_with(svg, "</svg>\n"));
}

static void ranges_carry_the_layers_names(void **state) {
    Scratch *s = *state;
    write_decks(s);
    write_text(s, "nvtx.c",
               "#include <stdio.h>\n"
               "int nvtxRangePushA(const char *name) { return fprintf(stderr, \"[%s\", name); }\n"
               "int nvtxRangePop(void) { return fputs(\"]\", stderr); }\n");
    run_program(s, 0,
                (const char *[]){"/usr/bin/env", "cc", "-shared", "-fPIC", "nvtx.c", "-o",
                                 "libnvtx3interop.so.1", NULL});
    const char *err =
        fnc_with(s, "LD_LIBRARY_PATH=.", "bench", tiny, "--deck", "one.fds", "--target", "cpu").err;
    assert_true(fnc_after(err, "[tiny window[") && fnc_ends_with(err, "]]"));
    assert_says(err, "]][tiny step[");
    assert_says(err, "[hidden: tile conv dw]");
}

static double of_level(Scratch *s, const char *out, int result, const char *space,
                       const char *key) {
    return sum_of(s, out, fnc_format(&s->arena, "results/%d/levels", result), key, "space", space);
}

/* The designers' figures for their median deck, and the PyTorch twin's for its operators. */
static void the_estimate_has_the_known_figures(void **state) {
    Scratch *s = *state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* slow there, and the next test runs the same code on a small deck */
#endif
    const char *out =
        fnc(s, 0, "bench", "halo", "m3", "m3-literal", "--deck", median, "--estimate", "--json")
            .out;
    double corners = of_level(s, out, 0, "corners", "rows");
    assert_near(corners, 2142068, 0);
    assert_near(of_level(s, out, 0, "corners", "halo_slots") / corners, 0.40, 0.005);
    assert_near(number_at(s, out, "results/0/cell_sizes/2/corners") / corners, 0.42, 0.01);
    assert_near(number_at(s, out, "results/0/cell_sizes/3/corners") / corners, 0.11, 0.005);
    assert_near(number_at(s, out, "results/0/native_conv_work"), 3 + 20.0 / 32, 1e-9);
    assert_near(of_level(s, out, 0, "corners", "flops"), 2 * corners * 32 * (27 * 116 + 64 + 9), 0);
    assert_near(number_at(s, out, "results/0/maps/2/nonzeros"), 4.17e6, 5e3);
    assert_near(number_at(s, out, "results/0/maps/3/nonzeros"), 3.17e6, 5e3);

    assert_near(of_level(s, out, 1, "level(0.25)", "tiles"), 176, 0);
    assert_near(of_level(s, out, 1, "level(0.5)", "tiles"), 48, 0);
    assert_near(of_level(s, out, 1, "level(1)", "tiles"), 192, 0);
    assert_near(of_level(s, out, 1, "nodes(2)", "rows"), 97 * 65 * 49, 0);
    assert_near(of_level(s, out, 1, "nodes(2)", "halo_slots"), 0, 0);
    assert_near(number_at(s, out, "results/2/native_conv_work") /
                    number_at(s, out, "results/1/native_conv_work"),
                0.89, 0.01);
    assert_string_equal(json_at(s, out, "results/1/lines_up"), "true");
}

static void the_estimate_finds_poor_pooling(void **state) {
    Scratch *s = *state;
    write_text(s, "odd.fds",
               "&MESH IJK=12,16,16, XB=0,3,0,4,0,4 /\n&MESH IJK=2,2,4, XB=3,7,0,4,0,8 /\n");
    const char *out = fnc(s, 0, "bench", "m3", "--deck", "odd.fds", "--estimate", "--json").out;
    assert_string_equal(json_at(s, out, "results/0/lines_up"), "false");
    assert_near(number_at(s, out, "results/0/full_blocks"), 0, 0);
    assert_near(number_at(s, out, "results/0/box_fill"), (48.0 + 128) / 224, 1e-8);
    assert_near(of_level(s, out, 0, "level(0.5)", "pooled_rows"), 7 * 9 * 9, 0);
    out = fnc(s, 0, "bench", "m3", "--deck", "odd.fds", "--estimate").out;
    assert_says(out, "level(1) lines up; 0 of 1 pooled tiles are full, and 2% of their rows");
    assert_says(out, "nodes(2) does not line up for 1 of the finer blocks");
}

static void mistakes_are_found_before_timing(void **state) {
    Scratch *s = *state;
    write_decks(s);
    assert_says(fnc(s, 2, "bench", tiny, "--plot", "one.fds").err, "must end in .svg");
    assert_says(fnc(s, 2, "bench", tiny, "--estimate", "--profile").err, "times nothing");
    assert_says(fnc(s, 2, "bench", tiny, "--quick", "--profile").err, "not both");
    Printed late[] = {fnc(s, 1, "bench", tiny, "--deck", "one.fds", "gone.fds"),
                      fnc(s, 1, "bench", tiny, "gone.yaml", "--deck", "one.fds")};
    for (int i = 0; i < FNC_COUNT(late); i++) {
        assert_says(late[i].err, "gone.");
        assert_string_equal(late[i].out, "");
    }
    write_text(s, "huge.fds", "&MESH IJK=4,4,4, XB=0,16,0,16,0,16 /\n");
    assert_says(fnc(s, 1, "bench", "m3", "--deck", "huge.fds", "--estimate").err, "huge.fds: ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_breakdown_adds_up),
        SCRATCH_TEST(each_pair_has_its_own_peak),
        SCRATCH_TEST(a_new_scene_compiles_nothing),
        SCRATCH_TEST(names_in_the_plot_stay_text),
        SCRATCH_TEST(ranges_carry_the_layers_names),
        SCRATCH_TEST(the_estimate_has_the_known_figures),
        SCRATCH_TEST(the_estimate_finds_poor_pooling),
        SCRATCH_TEST(mistakes_are_found_before_timing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
