/* Adds names, lines and inlined frames to a profile that was taken where they were missing. */
#ifndef FINEGRIND_NAMING_SYMBOLIZE_H
#define FINEGRIND_NAMING_SYMBOLIZE_H

#include "base/error.h"
#include "profile/profile.h"
#include "symbols/object.h"

struct symbolize_result {
    size_t objects_named;   /* that gained names or lines */
    size_t objects_refused; /* whose only twin is from another build; each adds a warning */
    struct error refusal;   /* the first of those */
};

/* Rewrites the profile in place; costs, calls, jumps and stacks keep their values. `symbolize`
 * calls this, and so does every reader that is given --sysroot or --debug-dir. */
struct symbolize_result symbolize_profile(struct profile *profile, struct object_search *search);

#endif
