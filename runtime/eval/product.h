/* The arithmetic of matrix products and convolutions, which is all that counts as FLOPs. */
#pragma once

#include "ir/graph.h"

typedef struct {
    FncSpace rows;
    int in, out; /* channels */
    int taps;    /* 0: the node is no product */
} FncProduct;

/* A gradient has the product of its forward pass. */
FncProduct fnc_product_of(const FncNode *node);

static inline double fnc_product_flops(FncProduct product, int64_t rows) {
    return 2.0 * (double)rows * product.in * product.out * product.taps;
}
