/* The parts of the deck reader, in the order in which they run. Each reports a mistake in the
 * namelist's `fault`, and what fnc cannot represent in the deck's `refusal`. */
#pragma once

#include "runtime/fds/deck.h"
#include "runtime/fds/record.h"

void fnc_read_meshes(FncDeck *deck);
void fnc_read_surfaces(FncDeck *deck);
void fnc_read_solids(FncDeck *deck);
void fnc_read_vents(FncDeck *deck);
void fnc_read_wind(FncDeck *deck);

/* Adds "file:line:column: &GROUP 'id': text" to the notes, unless one already ends with `text`. */
void fnc_note_once(FncDeck *deck, const FncRecord *record, const char *text);

/* The record of `group` whose ID is `id`; if there is none, NULL, and `user` is blamed. */
const FncRecord *fnc_resolve(FncDeck *deck, const FncRecord *user, const char *group,
                             const char *id);

/* The surface `id` that `user` wears, or the default for NULL. Applies the surface's refusal. */
const FncSurface *fnc_use_surface(FncDeck *deck, const FncRecord *user, const char *id);

enum { FNC_COMPONENTS = 20 }; /* the most materials in a layer */

/* The MATL `id`, or NULL for none. One that pyrolyses is blamed on `user` in `refusal`. */
const FncRecord *fnc_use_material(FncDeck *deck, const FncRecord *user, const char *id,
                                  FncError *refusal);

/* Whether an OBST, HOLE or VENT exists. Refuses one that may come or go during the run. */
bool fnc_is_present(FncDeck *deck, const FncRecord *record);

/* The record's XB, once for each copy that its MULT_ID makes; `so_far` counts towards `most`. */
FncBoxes fnc_read_boxes(FncDeck *deck, const FncRecord *record, int so_far, int most);
enum { FNC_MOST_MESHES = 1 << 14, FNC_MOST_BOXES = 1 << 20 };

/* The RAMP with this ID, as a function of time; for NULL, the constant 1. */
FncRamp fnc_read_ramp(FncDeck *deck, const FncRecord *user, const char *id);
