/* The user's word on which surface plays which part, and which species is which vapour. */
#pragma once

#include "ir/front/yaml.h"
#include "runtime/fds/deck.h"

/* The roles before the building are those that burn. */
typedef enum {
    FNC_FIRELINE,
    FNC_IGNITOR,
    FNC_PMMA,
    FNC_BUILDING,
    FNC_SURFACE_ROLES
} FncSurfaceRole;
enum { FNC_FUEL_ROLES = FNC_BUILDING };
extern const char *const fnc_surface_roles[FNC_SURFACE_ROLES];

typedef struct {
    bool given; /* else physics decides */
    FNC_LIST(const FncYaml *) names;
} FncChoice;

/* {0} leaves everything to physics. */
typedef struct {
    const char *path;
    FncChoice surfaces[FNC_SURFACE_ROLES], species[FNC_FUEL_ROLES];
} FncMapping;

/* Reads `path`, or for NULL the roles.yaml beside the deck if there is one. Checks its surfaces
 * against the deck, and adds to the deck's notes. */
bool fnc_mapping_read(FncDeck *deck, const char *path, FncMapping *mapping, FncError *err);

/* The name or pattern of a choice that fits `id`, or NULL. */
const FncYaml *fnc_choice_of(const FncChoice *choice, const char *id);
