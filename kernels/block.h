/* A block of weights; see ir/ops/block.c. */
#include "kernels/portable.h"

KERNEL(FncPackArgs) {
    EACH_INDEX(i, args.count) {
        int in = (int)i % IN + FIRST_IN, tap = (int)i / IN % TAPS,
            out = (int)i / (IN * TAPS) + FIRST_OUT;
        int inside = (unsigned)in < WHOLE_IN && (unsigned)out < WHOLE_OUT;
        ((float *)args.to)[i] = inside ? args.from[(out * TAPS + tap) * WHOLE_IN + in] : 0;
    }
}
