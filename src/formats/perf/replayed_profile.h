/* Turns a finished replay into a profile, and says which files it lacked. */
#ifndef FINEGRIND_FORMATS_PERF_REPLAYED_PROFILE_H
#define FINEGRIND_FORMATS_PERF_REPLAYED_PROFILE_H

#include "formats/loader.h"
#include "formats/perf/replay.h"

bool replayed_profile_add(struct loader *loader, struct replay *replay, const char *name);

#endif
