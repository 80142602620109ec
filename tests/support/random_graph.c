/* Values stay near 1 in size, and every op is smooth, so that errors do not grow. */
#include "ir/base/random.h"
#include "tests/support/cases.h"
#include "tests/support/sketch.h"

typedef struct {
    FncGraph *g;
    FncNodes made, weights;
    uint64_t seed, draws;
    bool tiled;
} Jumble;

static const int widths[] = {1, 1, 3, 9, 20, 32, 70};

/* Mostly those that Hopper's templates take whole. */
static const int tile_widths[] = {1, 9, 20, 32, 32, 32, 32, 45, 64};

static const FncSpace tile_spaces[] = {CORNERS,  FACES,       LEVEL(0.25), LEVEL(0.5),
                                       LEVEL(1), POOLED(0.5), NODES(1),    NODES(2),
                                       CELLS(1), CELLS(2),    CELLS(4)};

/* The test scene has no block this fine. */
static const FncSpace empty = LEVEL(0.125);

static int draw(Jumble *j, int count) {
    return (int)(fnc_random_bits(j->seed, j->draws++) % (uint64_t)count);
}

static int any_width(Jumble *j) {
    return j->tiled ? tile_widths[draw(j, FNC_COUNT(tile_widths))]
                    : widths[draw(j, FNC_COUNT(widths))];
}

static FncSpace any_space(Jumble *j) { return tile_spaces[draw(j, FNC_COUNT(tile_spaces))]; }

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

/* Corners are joined from every level of the scene, so x stands for one of those. */
static FncNode *joined_corners(Jumble *j, FncNode *x) {
    const FncSpace levels[] = {LEVEL(0.25), LEVEL(0.5), LEVEL(1), NODES(2)};
    FncNode *in[FNC_COUNT(levels)];
    for (int k = 0; k < FNC_COUNT(levels); k++)
        in[k] = fnc_same_space(levels[k], x->type.rows)
                    ? x
                    : learned_rows(j->g, new_name(j), levels[k], x->type.width);
    FncMap map = {.rule = FNC_RULE_JOIN, .to = CORNERS, .count = FNC_COUNT(levels)};
    return fnc_resample(j->g, map, in);
}

/* By any rule that leads from x's rows. */
static FncNode *moved_anywhere(Jumble *j, FncNode *x) {
    const FncRule rules[] = {FNC_RULE_POOL, FNC_RULE_UNPOOL, FNC_RULE_REPEAT, FNC_RULE_JOIN};
    for (int tries = 0; tries < 200; tries++) {
        FncMap map = {.rule = rules[draw(j, FNC_COUNT(rules))], .count = 1};
        map.to = any_space(j);
        map.from[0].space = x->type.rows;
        if (fnc_map_fault(&map)) continue;
        bool of_levels = map.rule == FNC_RULE_JOIN && map.to.kind == FNC_SPACE_CORNERS;
        return of_levels ? joined_corners(j, x) : fnc_resample(j->g, map, &x);
    }
    return fnc_is_one(x->type.rows) ? fnc_broadcast(j->g, x, fnc_shape(any_space(j), x->type.width))
                                    : x;
}

static FncNode *moved(Jumble *j, FncNode *x) {
    if (j->tiled) return moved_anywhere(j, x);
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

/* With zeros around the domain, or with learned fills. */
static FncNode *padded(Jumble *j, FncNode *x) {
    FncMap map = {
        .rule = FNC_RULE_SURROUND, .to = fnc_in_form(x->type.rows, FNC_FORM_PADDED), .count = 1};
    FncNode *in[3] = {x};
    if (j->tiled && x->type.rows.kind != FNC_SPACE_NODES && draw(j, 2))
        for (; map.count < FNC_COUNT(in); map.count++) {
            map.from[map.count].role = map.count == 1 ? FNC_FROM_OPEN : FNC_FROM_GROUND;
            in[map.count] = random_parameter(j->g, new_name(j), 1, x->type.width, 0, 1);
        }
    return fnc_resample(j->g, map, in);
}

static bool can_convolve(const Jumble *j, const FncNode *x) {
    FncSpace rows = x->type.rows;
    return (fnc_is_tiled(rows) || rows.kind == FNC_SPACE_CELLS) &&
           x->type.width <= (j->tiled ? 70 : 32);
}

static FncNode *multiplied(Jumble *j, FncNode *x, int taps) {
    FncNode *weights = weights_for(j, taps * x->type.width);
    if (taps == 1) return fnc_matmul(j->g, x, weights, false);
    if (!fnc_is_tiled(x->type.rows)) return fnc_conv(j->g, FNC_CONV_GRID, x, weights, NULL);
    FncNode *y = fnc_conv(j->g, FNC_CONV_PADDED, padded(j, x), weights, NULL);
    return j->tiled ? fnc_on_used_rows(j->g, y, 0) : y; /* unused rows hold any finite value */
}

static FncNode *next_value(Jumble *j) {
    FncGraph *g = j->g;
    FncNode *x = any_value(j), *y = NULL;
    int width = x->type.width, first = draw(j, width);
    /* With tiles, more resamples and convolutions. */
    switch (j->tiled && !draw(j, 3) ? 12 + draw(j, 2) : draw(j, 16)) {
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
    case 9: return fnc_scale(g, fnc_row_sum(g, fnc_mul(g, x, x)), j->tiled ? 2e-4 : 0.02);
    case 10: return draw(j, 3) ? fnc_keep(g, x) : fnc_detach(g, x);
    case 11:
    case 12: return moved(j, x);
    case 13: return multiplied(j, x, can_convolve(j, x) ? 27 : 1);
    default: return multiplied(j, x, 1);
    }
}

static FncGraph *grown(Jumble *j, int size) {
    FncArena *arena = j->g->arena;
    for (int i = 0; i < size; i++) {
        FncNode *value = next_value(j);
        FNC_PUSH(arena, j->made, value);
        if (i == size - 1 || !draw(j, 5)) expose(j->g, fnc_format(arena, "y%d", i), value);
    }
    return j->g;
}

FncGraph *random_graph(FncArena *arena, uint64_t seed, int size) {
    Jumble j = {.g = fnc_graph_new(arena), .seed = seed};
    FNC_PUSH(arena, j.made, learned_rows(j.g, new_name(&j), empty, any_width(&j)));
    for (int h = 2; h <= 4; h += 2)
        FNC_PUSH(arena, j.made, learned_rows(j.g, new_name(&j), (FncSpace)CELLS(h), any_width(&j)));
    return grown(&j, size);
}

FncGraph *random_tiled_graph(FncArena *arena, uint64_t seed, int size) {
    Jumble j = {.g = fnc_graph_new(arena), .seed = seed, .tiled = true};
    for (int i = 0; i < 2; i++) {
        FncSpace rows = any_space(&j);
        FNC_PUSH(arena, j.made, learned_features(j.g, new_name(&j), rows, any_width(&j)));
    }
    return grown(&j, size);
}
