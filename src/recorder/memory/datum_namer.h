/* Gives the session's data their entries in a profile. Any index that the session holds will do. */
#ifndef FINEGRIND_RECORDER_MEMORY_DATUM_NAMER_H
#define FINEGRIND_RECORDER_MEMORY_DATUM_NAMER_H

#include "protocol/memory.h"
#include "recorder/conversion.h"
#include "symbols/block_types.h"

/* A zeroed one with its conversion set is empty. */
struct datum_namer {
    struct conversion *conversion;
    struct map callers; /* by origin */
    VECTOR(uint32_t) chain;
};

void datum_namer_free(struct datum_namer *namer);

/* `evidence` has only its user and stride set. */
void datum_namer_find_type(struct datum_namer *namer, uint32_t datum,
                           struct block_evidence evidence, struct data_type *type);

uint32_t datum_namer_add(struct datum_namer *namer, uint32_t datum, const struct data_type *type);

#endif
