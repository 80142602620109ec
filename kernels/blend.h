/* Sums over a batch, and numbers set without an upload, which could make the host wait. */
#include "kernels/portable.h"

KERNEL(FncBlendArgs) {
    EACH_INDEX(i, args.count) {
        float sum = args.base ? args.base[i] + args.constant : args.constant;
        args.out[i] = args.term ? sum + args.factor * args.term[i] : sum;
    }
}
