/* What `fnc inspect` says about data. */
#pragma once

#include "ir/base/error.h"

#include <jansson.h>

/* Describes a deck, an FDS run or a prepared file as a new object of numbers, strings, booleans and
 * lists of them; NULL on failure. A valid deck that fnc cannot use has "supported": false. */
json_t *fnc_describe_data(const char *path, FncError *err);
