/* Random numbers as a function of a key and an index, so that no order of use can change them. */
#pragma once

#include <stdint.h>

/* The SplitMix64 sequence. A result serves as the key of a further stream. */
static inline uint64_t fnc_random_bits(uint64_t key, uint64_t index) {
    uint64_t z = key + (index + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

/* Uniform in [0, 1). */
static inline double fnc_random(uint64_t key, uint64_t index) {
    return (double)(fnc_random_bits(key, index) >> 11) * 0x1p-53;
}
