/* Adds the copies of each term, in order. */
#include "kernels/portable.h"

KERNEL(FncTotalArgs) {
    (void)BLOCKS;
    FncTotalBlock block = args.blocks[BLOCK];
    float *restrict out = block.out;
    for (int i = block.first; i < block.end; i++) out[i] = 0;
    for (const FncTerm *term = block.terms; term < block.terms + block.term_count; term++)
        for (int64_t at = 0; at < (int64_t)term->copies * block.size; at += block.size) {
            const uint16_t *halves = (const uint16_t *)term->at + at;
            const float *floats = (const float *)term->at + at;
            for (int i = block.first; i < block.end; i++)
                out[i] += term->bf16 ? from_bf16(halves[i]) : floats[i];
        }
}
