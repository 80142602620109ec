/* Values stay near 1 in size, and every op is smooth, so that errors do not grow. */
#include "ir/base/random.h"
#include "tests/support/cases.h"
#include "tests/support/sketch.h"

typedef struct {
    FncGraph *g;
    FncNodes made, weights;
    uint64_t seed, draws;
} Jumble;

static const int widths[] = {1, 1, 3, 9, 20, 32, 70};

/* The test scene has no block this fine. */
static const FncSpace empty = LEVEL(0.125);

static int draw(Jumble *j, int count) {
    return (int)(fnc_random_bits(j->seed, j->draws++) % (uint64_t)count);
}

static int any_width(Jumble *j) { return widths[draw(j, FNC_COUNT(widths))]; }

/* Mostly a recent one, which makes chains. */
static FncNode *any_value(Jumble *j) {
    int count = j->made.count;
    return j->made.at[count - 1 - draw(j, draw(j, 3) ? FNC_MIN(count, 2) : count)];
}

static const char *new_name(const Jumble *j) {
    return fnc_format(j->g->arena, "p%d", j->g->nodes.count);
}

/* A value that goes with x's rows, and with its channels unless `beside`. */
static FncNode *partner(Jumble *j, const FncNode *x, bool beside) {
    for (int tries = 0; tries < 6; tries++) {
        FncNode *y = any_value(j);
        if ((fnc_is_one(y->type.rows) || fnc_same_space(x->type.rows, y->type.rows)) &&
            (beside || y->type.width == 1 || y->type.width == x->type.width) &&
            (y != x || !draw(j, 4)))
            return y;
    }
    int kind = draw(j, 4);
    if (kind == 0) return fnc_broadcast(j->g, fnc_number(j->g, draw(j, 3) * 0.5), x->type);
    if (kind == 1 && !fnc_is_one(x->type.rows))
        return FNC_APPLY(j->g, asinh,
                         fnc_input(j->g, "scene.z", fnc_shape(x->type.rows, 1), NULL, 0));
    return random_parameter(j->g, new_name(j), 1, x->type.width, 0.5, 1);
}

static FncNode *moved(Jumble *j, FncNode *x) {
    FncMap map = {.rule = FNC_RULE_POOL, .to = CELLS(4), .count = 1};
    if (fnc_is_one(x->type.rows)) return fnc_broadcast(j->g, x, fnc_shape(map.to, x->type.width));
    if (x->type.rows.size == 4) {
        map.rule = draw(j, 2) ? FNC_RULE_UNPOOL : FNC_RULE_REPEAT;
        map.to.size = 2;
        if (map.rule == FNC_RULE_UNPOOL && !draw(j, 3)) map.to = empty;
    }
    return fnc_resample(j->g, map, &x);
}

/* Often an earlier product's, if any fit. */
static FncNode *weights_for(Jumble *j, int in) {
    FNC_EACH(old, j->weights)
        if ((*old)->type.width == in && draw(j, 2)) return *old;
    FncNode *weights = random_weights(j->g, new_name(j), any_width(j), in);
    FNC_PUSH(j->g->arena, j->weights, weights);
    return weights;
}

static FncNode *multiplied(Jumble *j, FncNode *x, int taps) {
    FncNode *weights = weights_for(j, taps * x->type.width);
    if (taps == 1) return fnc_matmul(j->g, x, weights, false);
    if (!fnc_is_tiled(x->type.rows)) return fnc_conv(j->g, FNC_CONV_GRID, x, weights, NULL);
    FncMap padding = {
        .rule = FNC_RULE_SURROUND, .to = fnc_in_form(x->type.rows, FNC_FORM_PADDED), .count = 1};
    return fnc_conv(j->g, FNC_CONV_PADDED, fnc_resample(j->g, padding, &x), weights, NULL);
}

static FncNode *next_value(Jumble *j) {
    FncGraph *g = j->g;
    FncNode *x = any_value(j), *y = NULL;
    int width = x->type.width, first = draw(j, width);
    switch (draw(j, 16)) {
    case 0: return FNC_APPLY(g, asinh, x);
    case 1: return FNC_APPLY(g, neg, x);
    case 2: return fnc_add(g, x, partner(j, x, false));
    case 3: return fnc_sub(g, partner(j, x, false), x);
    case 4: return fnc_mul(g, x, FNC_APPLY(g, asinh, partner(j, x, false)));
    case 5:
        y = partner(j, x, false);
        return fnc_div(g, x, fnc_add(g, fnc_mul(g, y, y), fnc_number(g, 1)));
    case 6: return fnc_slice(g, x, first, 1 + draw(j, width - first));
    case 7:
        y = partner(j, x, true);
        return width + y->type.width > 150 ? x : fnc_concat(g, (FncNode *[]){x, y}, 2);
    case 8: return fnc_scale(g, fnc_channel_sum(g, x), 1.0 / width);
    case 9: return fnc_scale(g, fnc_row_sum(g, fnc_mul(g, x, x)), 0.02);
    case 10: return draw(j, 3) ? fnc_keep(g, x) : fnc_detach(g, x);
    case 11:
    case 12: return moved(j, x);
    case 13: return multiplied(j, x, fnc_is_one(x->type.rows) || width > 32 ? 1 : 27);
    default: return multiplied(j, x, 1);
    }
}

FncGraph *random_graph(FncArena *arena, uint64_t seed, int size) {
    Jumble j = {.g = fnc_graph_new(arena), .seed = seed};
    FNC_PUSH(arena, j.made, learned_rows(j.g, new_name(&j), empty, any_width(&j)));
    for (int h = 2; h <= 4; h += 2)
        FNC_PUSH(arena, j.made, learned_rows(j.g, new_name(&j), (FncSpace)CELLS(h), any_width(&j)));
    for (int i = 0; i < size; i++) {
        FncNode *value = next_value(&j);
        FNC_PUSH(arena, j.made, value);
        if (i == size - 1 || !draw(&j, 5)) expose(j.g, fnc_format(arena, "y%d", i), value);
    }
    return j.g;
}
