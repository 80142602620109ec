/* bf16 as 16 bits of storage. Neither conversion branches, so loops over them vectorise. */
#pragma once

#include <stdint.h>

static inline float from_bf16(uint16_t half) {
    uint32_t bits = (uint32_t)half << 16;
    float value;
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

/* Rounds to nearest even. Rounding could carry a NaN into infinity or zero, so it is cut instead,
 * and made quiet. */
static inline uint16_t to_bf16(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    uint32_t rounded = bits + 0x7fffU + (bits >> 16 & 1U);
    uint32_t nan = -(uint32_t)((int32_t)(bits & 0x7fffffffU) > 0x7f800000);
    return (uint16_t)(((rounded & ~nan) | ((bits | 0x400000U) & nan)) >> 16);
}
