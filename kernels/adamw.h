/* AdamW with clipping, as two kernels: with MEASURE the gradient's norm, and then the update. A
 * gradient that is not finite skips the step. */
#include "kernels/portable.h"

#if MEASURE

KERNEL(FncAdamArgs) {
    float sum = 0;
    EACH_INDEX(i, args.count) sum += args.gradient[i] * args.gradient[i];
    sum = block_sum(sum);
    if (THREAD == 0) args.squares[BLOCK] = sum;
    if (THREAD == 0 && BLOCK == 0) args.counts[1] = args.counts[0];
}

#else

FNC_INLINE void update(const FncAdamArgs args, long long i, float scale, float step, float unbias,
                       float *__restrict__ weights, float *__restrict__ first,
                       float *__restrict__ second, const float *__restrict__ gradient) {
    float slope = gradient[i] * scale, weight = weights[i];
    float mean = first[i] + (1 - args.beta1) * (slope - first[i]);
    float square = second[i] + (1 - args.beta2) * (slope * slope - second[i]);
    first[i] = mean;
    second[i] = square;
    weights[i] = weight * (1 - args.rate * args.decay) -
                 fnc_divide(step * mean, fnc_sqrt(square) * unbias + args.epsilon);
}

KERNEL(FncAdamArgs) {
    float sum = 0;
    for (int i = THREAD; i < BLOCKS; i += THREADS) sum += args.squares[i];
    FncAdamCounts counts = args.counts[1];
    counts.norm = fnc_sqrt(block_sum(sum));
    int finite = counts.norm < FNC_INFINITY;
    counts.taken += finite;
    counts.skipped += !finite;
    if (THREAD == 0 && BLOCK == 0) args.counts[0] = counts;
    if (!finite) return;

    float scale = fnc_min(1, args.clip / (counts.norm + 1e-6f));
    float step = args.rate / (1 - fnc_pow(args.beta1, (float)counts.taken));
    float unbias = 1 / fnc_sqrt(1 - fnc_pow(args.beta2, (float)counts.taken));
    EACH_INDEX(i, args.count)
    update(args, i, scale, step, unbias, args.weights, args.first, args.second, args.gradient);
}

#endif
