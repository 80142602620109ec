#include "kernels/cpu_conv.h"

#include "kernels/cpu/conv_split.h"

FncCpuConvPlan fnc_cpu_conv_plan(FncConvShape shape, const FncConvArgs *sizes) {
    FncConvSplit split = fnc_conv_split(shape, sizes);
    int64_t read = shape.pass == FNC_INPUT_GRADIENT ? shape.out : shape.in;
    return (FncCpuConvPlan){
        .blocks = split.ranges * split.parts,
        .copies = shape.pass == FNC_WEIGHT_GRADIENT ? split.ranges : 1,
        .scratch_bytes = (size_t)FNC_CONV_SCRATCH_BYTES(FNC_CONV_RUN(shape.side, read) * read),
    };
}
