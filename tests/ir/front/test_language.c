/* What docs/models.md says that a model file means. */
#include "tests/ir/front/models.h"

static double loss_of(Scratch *s, const char *text, const char *set) {
    return *output_of(s, model_over(s, "base.yaml", text, set), "loss");
}

static void expressions_have_these_values(void **state) {
    Scratch *s = *state;
    const struct {
        const char *text;
        double value;
    } cases[] = {
        {"1 + 2 * 3", 7},
        {"(1 + 2) * 3", 9},
        {"8 - 4 - 2", 2},
        {"8 / 4 / 2", 1},
        {"2^3^2", 512},
        {"2**3 * 4", 32},
        {"-2^2", -4},
        {"2^-1", 0.5},
        {"2 * -3 + 1", -5},
        {"1 + 1 > 1", 1},
        {"(2 >= 2) + (2 > 2) + (1 <= 2) + (2 < 1)", 2},
        {"1.5e-3 + .5", 0.5015},
        {"true + yes + True + false + no + False", 3},
        {"pi", M_PI},
        {"s.a - s.b", 5},
        {"-s.a^2", -9},
        {"s.b^3", -8},
        {"s.a^0.5", sqrt(3)},
        {"(s.a == 3) + 2 * (s.b == 3)", 1},
        {"where(s.b > 0, 1, s.a)", 3},
        {"max(s.a, s.b) * min(s.a, s.b)", -6},
        {"channel_sum(concat(s, 10, s * s))", 24},
        {"channel_mean(s)", 0.5},
        {"mean(s * s)", 6.5},
        {"mean(s, weight=0)", 0},
        {"sum(s.a)", 3},
        {"slice(concat([s, s * 2]), 2)", 6},
        {"width(slice(zeros(9), 2, count=log2(8)))", 3},
        {"width(zeros(relu(4)))", 4},
        {"replace(s, b=s.a + 1).b", 4},
        {"(2 * s + 1).b", -3},
        {"relu(s).b + abs(s).b", 2},
        {"gelu(s.b)", -1 - tanh(sqrt(2 / M_PI) * (-2 - 0.044715 * 8))},
        {"sigmoid(s.b)", 1 / (1 + exp(2))},
        {"silu(s.a)", 3 / (1 + exp(-3))},
        {"log2(s.a)", log2(3)},
        {"huber(s.a) + huber(s.b, delta=4)", 2.5 + 2},
        {"straight_through(s.a, s.b) + detach(s.b)", 1},
        {"slice(norm(s), 0)", 2.5 / sqrt(6.25 + 1e-5)},
        {"parameter(1, start=0.25)", 0.25},
    };
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        double value = loss_of(s, fnc_format(&s->arena, "loss: %s", cases[i].text), NULL);
        if (!(fabs(value - cases[i].value) < 1e-12)) fail_msg("%s is %.15g", cases[i].text, value);
    }
}

static void later_files_override_earlier_ones(void **state) {
    Scratch *s = *state;
    write_text(s, "first.yaml", "include: base.yaml\nsettings: {p: 1, q: 10}\nloss: p + q");
    write_text(s, "second.yaml", "include: first.yaml\nsettings: {p: 2}\nvalues:\n");
    write_text(s, "third.yaml", "include: first.yaml\nsettings: {q: 20}");
    /* first.yaml is read once, so its second mention does not undo second.yaml. */
    const char *both = "[second.yaml, third.yaml]";
    assert_near(*output_of(s, model_over(s, both, "", NULL), "loss"), 22, 0);
    assert_near(*output_of(s, model_over(s, both, "settings: {p: 3}", NULL), "loss"), 23, 0);
    assert_near(*output_of(s, model_over(s, both, "settings: {p: 3}", "p=q/5"), "loss"), 24, 0);
    assert_near(*output_of(s, model_over(s, both, "loss: 5", NULL), "loss"), 5, 0);
}

static void an_override_may_respell_its_key(void **state) {
    Scratch *s = *state;
    write_text(s, "first.yaml",
               "include: base.yaml\nlayers:\n  f(x): x + 1\nvalues:\n  v[i]: i\nloss: f(v[3])");
    write_text(s, "second.yaml", "include: first.yaml\nlayers:\n  f(y, by=2): y + by");
    FncModel model =
        model_over(s, "second.yaml", "layers:\n  f(x): x + 3\nvalues:\n  v[k]: 10 * k", NULL);
    assert_near(*output_of(s, model, "loss"), 33, 0);
}

static void set_reaches_controls_and_training(void **state) {
    Scratch *s = *state;
    const char *text = "controls: {c: 2}\nloss: c * s.a";
    assert_near(loss_of(s, text, NULL), 6, 0);
    assert_near(loss_of(s, text, "c=5"), 15, 0);
    FncModel model = model_over(s, "base.yaml", text, "pushforward.c=4");
    assert_near(fnc_inputs_with(model.graph, "control.").at[0]->attr.values[1], 4, 0);
    model = model_over(s, "base.yaml", text, "training.steps=2^4");
    assert_string_equal(model.training.at[0].name, "steps");
    assert_near(model.training.at[0].value, 16, 0);
}

static void repetition_ends_at_a_numbered_case(void **state) {
    const char *text = "settings: {n: 5}\n"
                       "values:\n"
                       "  f[i]: f[i - 1] * i\n"
                       "  f[0]: s.a\n"
                       "  weights: [1, 100]\n"
                       "loss: f[n] + weights[1] * channel_sum(concat(f[0..2]))";
    assert_near(loss_of(*state, text, NULL), 360 + 1200, 0);
    assert_near(loss_of(*state, text, "n=0"), 3 + 1200, 0);
}

static void a_case_may_be_placed_by_a_setting(void **state) {
    const char *text = "settings: {n: 3}\n"
                       "values:\n"
                       "  f[i]: f[i + 1] * 2\n"
                       "  f[n - 1]: s.a\n"
                       "  f[4]: 100 * s.a\n"
                       "loss: f[0]";
    assert_near(loss_of(*state, text, NULL), 3 * 4, 0);
    assert_near(loss_of(*state, text, "n=2"), 3 * 2, 0);
    assert_near(loss_of(*state, text, "n=5"), 300 * 16, 0);
}

static void layers_have_defaults_and_locals(void **state) {
    const char *text = "settings: {k: 10}\n"
                       "layers:\n"
                       "  block(x, gain=k, shift=0):\n"
                       "    twice: 2 * scaled\n"
                       "    scaled: x * gain\n"
                       "    out: twice + shift\n"
                       "  relu(x): x + 1000\n"
                       "loss: block(s.a) + block(shift=1, x=s.b, gain=1) + relu(0)";
    assert_near(loss_of(*state, text, NULL), 60 - 3 + 1000, 0);
}

static void assert_weights(Scratch *s, const char *value, const char *expected) {
    const char *text = fnc_format(&s->arena,
                                  "layers:\n"
                                  "  gain(x): x * parameter(2)\n"
                                  "  pair(x):\n"
                                  "    gain: x * parameter(2)\n"
                                  "    out: gain(gain)\n"
                                  "values:\n"
                                  "  r[0]: pair(s)\n"
                                  "  r[i]: gain(r[i - 1])\n"
                                  "  v: %s\n",
                                  value);
    write_text(s, "layers.yaml", text);
    FncModel model = model_over(s, "[base.yaml, layers.yaml]", "loss: mean(v)", NULL);
    FncNodes weights = fnc_inputs_with(model.graph, "parameter.");
    const char *names = "";
    FNC_EACH(each, weights)
        names = fnc_format(&s->arena, "%s %s", names, fnc_after((*each)->attr.name, "parameter."));
    assert_string_equal(names + 1, expected);
}

static void weights_are_named_by_their_place(void **state) {
    assert_weights(*state, "linear(s, 2)", "v.bias v.weight");
    assert_weights(*state, "linear([s, s.a], 2)", "v.bias v.weight.0 v.weight.1");
    assert_weights(*state, "tanh(norm(s))", "v.norm.scale v.norm.shift");
    assert_weights(*state, "gain(s) + gain(s)", "v.gain.parameter.value v.gain_2.parameter.value");
    assert_weights(*state, "r[1]",
                   "r.0.gain.parameter.value r.0.out.parameter.value r.1.parameter.value");
}

static void weights_are_shared_only_by_name(void **state) {
    assert_weights(*state, "linear(linear(s, 2, name='w'), 2, name='w')", "w.bias w.weight");
    assert_weights(*state, "pair(pair(s, name='w'), name='w')",
                   "w.gain.parameter.value w.out.parameter.value");
    /* An argument and the layer's body both want the name v.parameter, or v.gain. */
    assert_weights(*state, "gain(parameter(2))", "v.parameter.value v.parameter_2.value");
    assert_weights(*state, "pair(gain(s))",
                   "v.gain.parameter.value v.gain_2.parameter.value v.out.parameter.value");
}

static void transforms_are_undone(void **state) {
    Scratch *s = *state;
    const struct {
        const char *entries;
        double of_seven;
    } cases[] = {
        {"transform: asinh((x - 20) / 50)", asinh(-13 / 50.0)},
        {"transform: 'log(max(x, 0.001) / 4)'", log(1.75)},
        {"transform: 1 - 2 / sqrt(3 * x)", 1 - 2 / sqrt(21)},
        {"transform: -exp(sinh(x / 7))", -exp(sinh(1))},
        {"transform: log2(1 + x), floor: 0", 3},
        {"transform: x^0.25", pow(7, 0.25)},
        {"transform: x * x, inverse: sqrt(x)", 49},
    };
    for (int i = 0; i < FNC_COUNT(cases); i++) {
        const char *text = fnc_format(&s->arena,
                                      "state: {s: {fields: {b: {%s}}}}\n"
                                      "loss: physical(replace(s, b=transform(s.b, 7))).b",
                                      cases[i].entries);
        FncModel model = model_over(s, "base.yaml", text, NULL);
        assert_near(output_of(s, model, "frame.s")[0], 7, 0);
        assert_near(output_of(s, model, "frame.s")[1], cases[i].of_seven, 1e-12);
        assert_near(*output_of(s, model, "loss"), 7, 1e-12);
    }
}

static void fields_have_floors_and_changes(void **state) {
    Scratch *s = *state;
    write_text(s, "first.yaml",
               "include: base.yaml\n"
               "state: {s: {fields: {b: {transform: x / 2, floor: 10, change: yes}}}}\n"
               "next:\n  s: max(s, s.floor) + 100 * s.change + s.zero");
    const double *next = output_of(s, model_over(s, "first.yaml", "", NULL), "next.s");
    assert_near(next[0], 3, 0);
    assert_near(next[1], 105, 0);
    FncModel model = model_over(s, "first.yaml", "state: {s: {fields: {b: {floor: none}}}}", NULL);
    assert_near(output_of(s, model, "next.s")[1], 98, 0);
}

static int64_t parameters(Scratch *s, const char *design, const char *text, const char *set) {
    FncModel model = model_over(s, design, text, set);
    return fnc_parameter_count(&model);
}

static void the_designs_have_their_sizes(void **state) {
    assert_int_equal(parameters(*state, MODELS "halo.yaml", "", NULL), 11487725);
    assert_int_equal(parameters(*state, MODELS "m3.yaml", "", NULL), 11508557);
}

/* The examples of docs/models.md. */
static void a_design_is_changed_in_yaml_alone(void **state) {
    Scratch *s = *state;
    const char *halo = MODELS "halo.yaml";
    const int64_t before = 11487725, field = 27 * 32 + 32 + 1;
    const char *oxygen = "state:\n  gas:\n    fields:\n"
                         "      O2: {data: OXYGEN MASS FRACTION, transform: x - 0.23, change: 1}";
    assert_int_equal(parameters(s, halo, oxygen, NULL), before + field);
    assert_int_equal(parameters(s, halo, "state: {gas: {fields: {G: none}}}", NULL),
                     before - field);
    assert_int_equal(
        parameters(s, halo, "values:\n  wall_head: linear(wall_hidden[3], 4, init=0)", NULL),
        before + 2 * (64 * 64 + 64));
    assert_int_equal(parameters(s, halo, "values:\n  features: dec2 + enc2", NULL), before);
    assert_true(parameters(s, MODELS "m3.yaml", oxygen, "width=48") > before);

    FncModel model =
        model_over(s, halo, "state: {gas: {fields: {T: {transform: log(x / 293.15 + 1)}}}}", NULL);
    assert_says(graph_text(&s->arena, model.graph), "[293.14999999999998]");
    model = model_over(s, halo,
                       "values:\n  heat: mean(abs(physical(next.gas).T - physical(target.gas).T))\n"
                       "loss: gas_error + wall_error + 0.01 * heat\nreport: [heat]",
                       NULL);
    assert_non_null(
        fnc_depends_on(model.graph, fnc_output_named(model.graph, "report.heat"), "parameter."));
}

static void files_may_come_from_windows(void **state) {
    Scratch *s = *state;
    write_text(s, "windows.yaml",
               "\xef\xbb\xbfloss: >-\r\n  s.a +\r\n  k\r\nsettings: # 20 °C\r\n  k:\t4 \r\n");
    assert_near(*output_of(s, model_over(s, "[base.yaml, windows.yaml]", "", NULL), "loss"), 7, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(expressions_have_these_values),
        SCRATCH_TEST(later_files_override_earlier_ones),
        SCRATCH_TEST(an_override_may_respell_its_key),
        SCRATCH_TEST(set_reaches_controls_and_training),
        SCRATCH_TEST(repetition_ends_at_a_numbered_case),
        SCRATCH_TEST(a_case_may_be_placed_by_a_setting),
        SCRATCH_TEST(layers_have_defaults_and_locals),
        SCRATCH_TEST(weights_are_named_by_their_place),
        SCRATCH_TEST(weights_are_shared_only_by_name),
        SCRATCH_TEST(transforms_are_undone),
        SCRATCH_TEST(fields_have_floors_and_changes),
        SCRATCH_TEST(the_designs_have_their_sizes),
        SCRATCH_TEST(a_design_is_changed_in_yaml_alone),
        SCRATCH_TEST(files_may_come_from_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
