// Sums a sparse map's long rows of ROW_WIDTH channels, a warp to a chunk. Of a row's several
// chunks, the warp that finishes last adds all their sums in order, so the result does not depend
// on which that is.
#include "kernels/cuda/row_access.cuh"

constexpr int BATCH = slots<ROW_WIDTH> * ROW_BYTES > 32 ? 2 : 4;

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

extern "C" __global__ void __launch_bounds__(THREADS, slots<ROW_WIDTH> > 8 ? 1 : 4)
    kernel(const __grid_constant__ FncLongRowsArgs args) {
    long long index = (BLOCK * THREADS + THREAD) / 32;
    if (index >= args.count) return;
    FncRowChunk chunk = args.chunks[index];
    float sum[slots<ROW_WIDTH>] = {};
    // The next batch's entries load beside this one's rows, so that a turn waits once and not
    // twice.
    Term<ROW_WIDTH, ROW_BYTES> next[BATCH];
    u32 at = chunk.begin + THREAD % 32 / LANES;
    UNROLLED(k, BATCH) next[k].find(args.entries, at + k * GROUPS, chunk.end);
#pragma unroll 1
    for (u32 first = chunk.begin; first < chunk.end; first += BATCH * GROUPS) {
        Term<ROW_WIDTH, ROW_BYTES> term[BATCH];
        UNROLLED(k, BATCH) term[k] = next[k], term[k].load(args.sources), next[k] = {};
        at += BATCH * GROUPS;
        UNROLLED(k, BATCH) next[k].find(args.entries, at + k * GROUPS, chunk.end);
        UNROLLED(k, BATCH) term[k].add_to(sum);
    }
    sum_groups(sum);
    if (chunk.parts > 1 && !add_parts(sum, args, chunk)) return;
    if (THREAD % 32 < LANES) Stored<ROW_WIDTH, ROW_BYTES>::store(args.out, chunk.row, sum);
}
