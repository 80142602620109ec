/* What `fnc inspect` says about data. */
#pragma once

#include "runtime/data/run.h"

#include <jansson.h>

/* Describes a deck, an FDS run, one of its .sf or .bf files or a prepared file as a new object of
 * numbers, strings, booleans and lists of them; NULL on failure. A valid deck or run that fnc
 * cannot use has "supported": false. */
json_t *fnc_describe_data(const char *path, FncRunOptions options, FncError *err);
