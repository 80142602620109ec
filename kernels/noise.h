/* Input noise. Each number depends only on the key and its index. */
#include "kernels/portable.h"

/* The sum of four uniform 16-bit numbers, scaled to mean 0 and variance 1. It is close to normal,
 * and unlike a logarithm and a cosine is the same on both back ends. */
FNC_INLINE float bell(unsigned long long key, long long index) {
    unsigned long long z = key + (unsigned long long)index * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 33) * 0xff51afd7ed558ccdull; /* MurmurHash3's finaliser */
    z = (z ^ z >> 33) * 0xc4ceb9fe1a85ec53ull;
    z ^= z >> 33;
    int sum = (int)((z & 0xffff) + (z >> 16 & 0xffff) + (z >> 32 & 0xffff) + (z >> 48));
    return (float)(sum - 2 * 0xffff) * (1.7320508f / 65536);
}

KERNEL(FncNoiseArgs) {
    EACH_INDEX(i, args.count) {
        args.out[i] = args.clean[i] + args.scale * args.out[i] * bell(args.key, i);
    }
}
