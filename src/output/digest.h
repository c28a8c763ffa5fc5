/* The little that a recording's closing lines need of its dumps, summed over all of them. */
#ifndef FINEGRIND_OUTPUT_DIGEST_H
#define FINEGRIND_OUTPUT_DIGEST_H

#include "profile/profile.h"
#include "protocol/layout.h"

struct digest {
    cost_value totals[EVENT_LIMIT]; /* by enum recording_event */
    struct profile summary;         /* its owner initializes and frees it */
    cost_value weightiest;          /* the Ir of the dump whose warnings the summary has */
};

/* Adds the dump's totals, and may take its warnings. */
void digest_add_totals(struct digest *digest, const struct profile *profile,
                       const struct recording_settings *settings);

/* Adds the costs of each function, real or inlined, to the summary. */
void digest_add_functions(struct digest *digest, const struct profile *profile);

#endif
