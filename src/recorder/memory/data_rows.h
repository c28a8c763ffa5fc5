/* Turns the session's uses into a profile's accesses, with the names and fields of their data. */
#ifndef FINEGRIND_RECORDER_MEMORY_DATA_ROWS_H
#define FINEGRIND_RECORDER_MEMORY_DATA_ROWS_H

#include "protocol/memory.h"
#include "recorder/conversion.h"

/* Adds the counts of the uses with these indices. They are made to agree with `counts`, from which
 * they differ when a kill has cut the simulation short. */
void data_rows_add(struct conversion *conversion, const struct counts *counts, const uint32_t *uses,
                   size_t count);

#endif
