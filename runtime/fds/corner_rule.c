#include "runtime/fds/corner_rule.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_FACTOR_ENTRIES = 1 << 27 };

/* The exposed faces that touch a corner, ascending. Returns how many. */
static int faces_around(const FncCornerRule *rule, int x, int y, int faces[4]) {
    int count = 0;
    for (int j = FNC_MAX(y - 1, 0); j <= FNC_MIN(y, rule->down - 1); j++)
        for (int i = FNC_MAX(x - 1, 0); i <= FNC_MIN(x, rule->across - 1); i++)
            if (rule->exposed[j * rule->across + i]) faces[count++] = j * rule->across + i;
    return count;
}

/* Faces that share a corner are at most this far apart. */
static int reach(const FncCornerRule *rule) { return rule->across + 1; }

/* Row i of the factor, indexed by column; only i - reach to i exist. */
static double *row(const FncCornerRule *rule, int i) {
    return rule->factor + (int64_t)(i + 1) * reach(rule);
}

static int first_column(const FncCornerRule *rule, int i) { return FNC_MAX(0, i - reach(rule)); }

static double dot(const double *a, const double *b, int from, int to) {
    double sum = 0;
    for (int k = from; k < to; k++) sum += a[k] * b[k];
    return sum;
}

static void add_equation(FncCornerRule *rule, int x, int y) {
    int faces[4];
    int count = faces_around(rule, x, y, faces);
    for (int a = 0; a < count; a++)
        for (int b = 0; b <= a; b++) row(rule, faces[a])[faces[b]] += 1.0 / (count * count);
}

bool fnc_corner_rule_factor(FncArena *arena, FncCornerRule *rule) {
    int64_t count = (int64_t)rule->across * rule->down;
    if (count * (reach(rule) + 1) > MOST_FACTOR_ENTRIES) return false;
    rule->factor = FNC_NEW(arena, double, count *(reach(rule) + 1));
    for (int y = 0; y <= rule->down; y++)
        for (int x = 0; x <= rule->across; x++) add_equation(rule, x, y);
    for (int i = 0; i < count; i++) {
        double *own = row(rule, i);
        int first = first_column(rule, i);
        for (int j = first; j < i; j++)
            own[j] = (own[j] - dot(own, row(rule, j), first, j)) / row(rule, j)[j];
        own[i] = rule->exposed[i] ? sqrt(own[i] - dot(own, own, first, i)) : 1;
    }
    return true;
}

double fnc_corner_mean(const FncCornerRule *rule, const double *faces, int x, int y) {
    int around[4];
    int count = faces_around(rule, x, y, around);
    double sum = 0;
    for (int i = 0; i < count; i++) sum += faces[around[i]];
    return count ? sum / count : 0;
}

static void solve(const FncCornerRule *rule, double *values) {
    int count = rule->across * rule->down;
    for (int i = 0; i < count; i++)
        values[i] =
            (values[i] - dot(row(rule, i), values, first_column(rule, i), i)) / row(rule, i)[i];
    for (int i = count - 1; i >= 0; i--) {
        values[i] /= row(rule, i)[i];
        for (int k = first_column(rule, i); k < i; k++) values[k] -= row(rule, i)[k] * values[i];
    }
}

double fnc_corner_rule_invert(const FncCornerRule *rule, const float *corners, double *faces) {
    int count = rule->across * rule->down;
    int width = rule->across + 1;
    int around[4];
    double largest = DBL_MIN;
    memset(faces, 0, (size_t)count * sizeof *faces);
    for (int c = 0; c < width * (rule->down + 1); c++) {
        int touching = faces_around(rule, c % width, c / width, around);
        for (int i = 0; i < touching; i++) faces[around[i]] += (double)corners[c] / touching;
        if (touching) largest = fmax(largest, fabsf(corners[c]));
    }
    solve(rule, faces);
    /* What is within rounding of zero is zero: a face that does not burn must not seem to. */
    double noise = 4 * FLT_EPSILON * sqrt(count) * largest;
    for (int i = 0; i < count; i++)
        if (fabs(faces[i]) < noise) faces[i] = 0;
    double miss = 0;
    for (int c = 0; c < width * (rule->down + 1); c++)
        if (faces_around(rule, c % width, c / width, around))
            miss =
                fmax(miss, fabs(fnc_corner_mean(rule, faces, c % width, c / width) - corners[c]));
    return miss / largest;
}
