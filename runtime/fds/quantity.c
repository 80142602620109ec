#include "runtime/fds/quantity.h"

#include "ir/base/text.h"

#include <math.h>

enum { LABEL_LENGTH = 30 }; /* FDS may cut a name here */

int fnc_find_quantity(FncQuantities quantities, const char *name, bool on_faces) {
    int cut = -1;
    for (int i = 0; i < quantities.count; i++) {
        const FncQuantity *quantity = &quantities.at[i];
        if (quantity->on_faces != on_faces) continue;
        if (fnc_same(quantity->name, name)) return i;
        if (strlen(quantity->name) == LABEL_LENGTH && fnc_after(name, quantity->name)) cut = i;
    }
    return cut;
}

const char *fnc_quantity_request(FncArena *arena, const char *name, bool on_faces,
                                 const FncGeometry *geometry) {
    static const char *const of_species[] = {" MASS FRACTION", " VOLUME FRACTION", " MASS FLUX"};
    const char *quantity = fnc_format(arena, "QUANTITY='%s'", name);
    for (int i = 0; i < FNC_COUNT(of_species); i++)
        if (fnc_ends_with(name, of_species[i]))
            quantity = fnc_format(arena, "QUANTITY='%s', SPEC_ID='%.*s'", of_species[i] + 1,
                                  (int)(strlen(name) - strlen(of_species[i])), name);
    if (on_faces) return fnc_format(arena, "&BNDF %s /", quantity);
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    FNC_EACH(block, geometry->blocks) {
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = fmin(low[axis], block->origin[axis]);
            high[axis] = fmax(high[axis], block->origin[axis] + block->cells[axis] * block->h);
        }
    }
    return fnc_format(arena, "&SLCF XB=%.9g,%.9g,%.9g,%.9g,%.9g,%.9g, %s /", low[0], high[0],
                      low[1], high[1], low[2], high[2], quantity);
}
