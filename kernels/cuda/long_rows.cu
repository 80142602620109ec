// Sums a sparse map's long rows of ROW_WIDTH channels, a warp to a chunk. Of a row's several
// chunks, the warp that finishes last adds all their sums in order, so the result does not depend
// on which that is.
#include "kernels/cuda/terms.cuh"

constexpr int BATCH = slots<ROW_WIDTH> * ROW_BYTES > 32                ? 2
                      : LANES > 4 && slots<ROW_WIDTH> *ROW_BYTES <= 16 ? 8
                                                                       : 4;

FNC_INLINE bool add_parts(float (&sum)[slots<ROW_WIDTH>], const FncLongRowsArgs &args,
                          const FncRowChunk &chunk) {
    int group = THREAD % 32 / LANES;
    if (group == 0)
        Stored<ROW_WIDTH, f32>::store((char *)args.parts, chunk.first_part + chunk.part, sum);
    __threadfence();
    __syncwarp();
    u32 earlier = THREAD % 32 ? 0 : atomicInc(args.arrived + chunk.row, chunk.parts - 1);
    if (__shfl_sync(~0u, earlier, 0) != chunk.parts - 1) return false;
    __threadfence();
    UNROLLED(s, slots<ROW_WIDTH>) sum[s] = 0;
#pragma unroll 4
    for (u32 part = chunk.first_part + group; part < chunk.first_part + chunk.parts; part += GROUPS)
        UNROLLED(s, slots<ROW_WIDTH>)
            if (holds<ROW_WIDTH>(s))
                sum[s] += __ldcg(args.parts + size_t(part) * ROW_WIDTH + channel<ROW_WIDTH>(s));
    sum_groups(sum);
    return true;
}

BOUNDED_KERNEL(FncLongRowsArgs, THREADS, slots<ROW_WIDTH> > 8 || BATCH > 4 ? 1 : 4) {
    long long index = (BLOCK * THREADS + THREAD) / 32;
    if (index >= args.count) return;
    FncRowChunk chunk = args.chunks[index];
    float sums[1][slots<ROW_WIDTH>] = {};
    // The next batch's entries load beside this one's rows, so that a turn waits once and not
    // twice.
    Entries<BATCH> entries;
    u32 at = chunk.begin + THREAD % 32 / LANES;
    entries.find(args.entries, at, GROUPS, chunk.end);
#pragma unroll 1
    for (int left = (chunk.end - chunk.begin + GROUPS - 1) / GROUPS; left > 0; left -= BATCH) {
        Terms<ROW_WIDTH, ROW_BYTES, BATCH> terms[1];
        terms->locate(entries, args.sources);
        entries.find(args.entries, at += BATCH * GROUPS, GROUPS, chunk.end);
        add_terms(sums, terms, BATCH);
    }
    auto &sum = sums[0];
    sum_groups(sum);
    if (chunk.parts > 1 && !add_parts(sum, args, chunk)) return;
    if (THREAD % 32 < LANES) Stored<ROW_WIDTH, ROW_BYTES>::store(args.out, chunk.row, sum);
}
