/* The row order of a tile and of its rim. The kernels include this file too.
 *
 * A tile is 17^3 rows, [z][y][x]. A 3^3 stencil also reads the rim around it, which makes 19^3.
 * The rim is stored as 19 rings of 72 rows, one around each padded plane, and then the 17^2 rows of
 * the planes z = -1 and z = 17. */
#pragma once

#ifdef __CUDACC__
#define FNC_INLINE __device__ __forceinline__
#else
#define FNC_INLINE static inline __attribute__((always_inline, unused))
#endif

enum {
    FNC_CELLS = 16,
    FNC_SIDE = FNC_CELLS + 1,
    FNC_PLANE = FNC_SIDE * FNC_SIDE,
    FNC_TILE_ROWS = FNC_PLANE * FNC_SIDE,
    FNC_PADDED = FNC_SIDE + 2,
    FNC_PADDED_ROWS = FNC_PADDED * FNC_PADDED * FNC_PADDED,
    FNC_RING = 72,
    FNC_RIM_ROWS = FNC_PADDED * FNC_RING + 2 * FNC_PLANE,
};

FNC_INLINE int fnc_in_plane(int y, int x) {
    return (unsigned)y < FNC_SIDE && (unsigned)x < FNC_SIDE;
}

/* Congruent to 17 y + x modulo 2 (and, but for three slots, modulo 8), so that a ring row takes the
 * shared-memory banks of the plane row that it stands in for. */
FNC_INLINE int fnc_ring_slot(int y, int x) {
    int beside = y + (x < 0 ? 23 : 1);
    int above_or_below = x + (y >= 0 ? 41 : 55) - ((y < 0) & (x < 3)) * 36;
    return (unsigned)x < FNC_SIDE ? above_or_below : beside;
}

/* The rim row of a point with coordinates from -1 to 17, or -1 for a point of the tile itself. */
FNC_INLINE int fnc_rim_row(int z, int y, int x) {
    if (!fnc_in_plane(y, x)) return (z + 1) * FNC_RING + fnc_ring_slot(y, x);
    if ((unsigned)z < FNC_SIDE) return -1;
    return FNC_PADDED * FNC_RING + (z < 0 ? 0 : FNC_PLANE) + y * FNC_SIDE + x;
}
