/* The C dialect of row programs: one row at a time, with loops over channels for the compiler to
 * vectorise. A block takes a run of rows. */
#pragma once

#include "ir/entry.h"
#include "kernels/portable.h"

enum { f32 = 4, bf16 = 2, lane = 0 };

typedef struct {
    long long rows;
    char *slot[SLOTS];
} Args;

#define ROW_KERNEL KERNEL(Args)
#define EACH_ROW_OF_BLOCK EACH_INDEX(row, args.rows)
#define EACH_ROW for (int r = 0; r < 1; r++)
#define EACH(rows, width) EACH_ROW for (int s = 0; s < (width); s++)
#define VALUE(name, rows, width) float name[1][width]
#define CHANNEL(width) s

FNC_INLINE float element(const char *at, int bytes, long long i) {
    return bytes == bf16 ? from_bf16(((const uint16_t *)at)[i]) : ((const float *)at)[i];
}

#define LOAD_ROW(value, width, bytes, from, row)                                                   \
    EACH(1, width) value[0][s] = element(args.slot[from], bytes, (row) * (width) + s)
#define LOAD(value, width, bytes, from) LOAD_ROW(value, width, bytes, from, row)
#define LOAD_UNIFORM(value, width, bytes, from) LOAD_ROW(value, width, bytes, from, 0)

FNC_INLINE void store(char *restrict to, int width, int bytes, const float *value) {
    for (int s = 0; s < width; s++)
        if (bytes == bf16)
            ((uint16_t *)to)[s] = to_bf16(value[s]);
        else
            ((float *)to)[s] = value[s];
}
#define STORE(value, width, bytes, to)                                                             \
    store(args.slot[to] + row * (width) * (bytes), width, bytes, value[0])

FNC_INLINE void gather(float *restrict sum, int width, int bytes, char *const *slot,
                       long long row) {
    const unsigned *start = (const unsigned *)slot[0] + row;
    for (int s = 0; s < width; s++) sum[s] = 0;
    for (const FncEntry *e = (const FncEntry *)slot[1] + start[0];
         e < (const FncEntry *)slot[1] + start[1]; e++) {
        const char *from = slot[2 + (e->from >> FNC_ROW_BITS)] +
                           (long long)(e->from & FNC_ROW_MASK) * width * bytes;
#pragma omp simd
        for (int s = 0; s < width; s++) sum[s] += e->weight * element(from, bytes, s);
    }
}
#define START_GATHER(name, width, bytes, usual, at)
#define GATHER(value, name, width, bytes, at) gather(value[0], width, bytes, args.slot + (at), row)

FNC_INLINE float channel_sum(const float *value, int width) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int s = 0; s < width; s++) sum += value[s];
    return sum;
}
#define CHANNEL_SUM(value, width) channel_sum(value[0], width)

FNC_INLINE void add_scaled(float *restrict to, float factor, const float *restrict from,
                           int width) {
#pragma omp simd
    for (int s = 0; s < width; s++) to[s] += factor * from[s];
}

#define MATRIX(name, in, out, bytes, transposed, from, offset)                                     \
    float name[in][out];                                                                           \
    for (int k = 0; k < (in); k++)                                                                 \
        EACH(1, out)                                                                               \
    name[k][s] = element(args.slot[from], f32, (transposed) ? k * (out) + s : s * (in) + k)
#define MATMUL(product, value, matrix, in, out)                                                    \
    EACH(1, out) product[0][s] = 0;                                                                \
    for (int k = 0; k < (in); k++) add_scaled(product[0], value[0][k], matrix[k], out)

#define SUMS(name, width) float name[width] = {0}
#define ADD_ROWS(name, value, width) add_scaled(name, 1, value[0], width)
#define STORE_SUMS(name, width, to)                                                                \
    __builtin_memcpy(args.slot[to] + BLOCK * sizeof name, name, sizeof name)

#define OUTER_SUMS(name, height, width) float name[height][width] = {0}
#define ADD_OUTER(name, a, b, height, width, bytes)                                                \
    for (int k = 0; k < (height); k++) add_scaled(name[k], a[0][k], b[0], width)
#define STORE_OUTER(name, height, width, to) STORE_SUMS(name, width, to)
