#pragma once

/* FNC_EACH for a list that is reached through a pointer to const, too. */
#define EACH(item, list)                                                                           \
    for (__typeof__(*(list).at) *item = (list).at; item && item < (list).at + (list).count; item++)
